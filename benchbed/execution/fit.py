"""The two steps of a cell: fitting the method, and predicting from a selection downstream."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.design import at_rows
from benchbed.design.levels import level_effects
from benchbed.errors import UnsuitableError, UserError
from benchbed.estimators.adjusting import Adjustment, without_adjusted
from benchbed.estimators.building import (
    check_suits,
    fits_plain_form,
    make_estimator,
    set_context,
    takes_sparse,
)
from benchbed.estimators.reading import Selection, as_numbers, read_selection
from benchbed.estimators.routing import accepted_by_fit, fit_routed
from benchbed.execution.spec import Config, MethodSpec
from benchbed.loading.calls import peak_memory_mb, plugin_call
from benchbed.loading.targets import locate
from benchbed.model import FittedModel
from benchbed.model.predictions import CrossValidated
from benchbed.model_selection import Split
from benchbed.outcomes.censored import Cox
from benchbed.outcomes.counts import per_exposure
from benchbed.preprocessing import Preprocessor, many_levelled
from benchbed.record import Record
from benchbed.seeds import best_first, global_seed
from benchbed.survival import RiskSets

#: Survival curves are scored at this many times, and their baseline comes from so many rows.
_CURVE_TIMES, _BASELINE_ROWS = 40, 20_000
#: How NumPy, pandas and scikit-learn fail on a structured array where they expect a plain one.
_UNEXPECTED_FIELDS = re.compile(r"'event'|structured|[Vv]oid|compound dtype|Unknown label type")


@dataclass(frozen=True, eq=False)
class Request:
    """All that decides a fit, apart from the code."""

    data: Encoded
    split: Split
    seed: int
    #: `_target_` and its arguments.
    call: Config
    device: str
    scale: bool = True
    #: The positions of the only features that the estimator is given, if not all.
    #: The adjusted ones come with them.
    given: Sequence[int] | None = None
    #: Whether it only has to predict, so that it gets the adjusted features whatever it is.
    as_predictor: bool = False
    #: The parameters that tuning sets, by scikit-learn's names.
    chosen: Config = field(default_factory=dict)


def request_for(
    method: MethodSpec,
    data: Encoded,
    split: Split,
    seed: int,
    device: str,
    source_selected: Sequence[str] | None,
) -> tuple[Request, int | None]:
    """The method's fit, and the number of its features to keep."""
    names: Sequence[str] | None = source_selected
    top_k = method.top_k
    if method.features_from == "truth":
        if data.roles is None:
            raise UnsuitableError("The true features of this data set are not known.")
        names = data.roles.true
    elif names is not None and method.size_from:
        top_k, names = len(names), None
    given = None if names is None else np.flatnonzero(np.isin(data.schema.features, names)).tolist()
    return Request(
        data, split, seed, method.call, device, method.prepare == "standard", given
    ), top_k


@dataclass
class _Effort:
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_memory_mb: float | None = None
    warnings: list[str] = field(default_factory=list)


@contextmanager
def _watch(seed: int) -> Iterator[_Effort]:
    effort = _Effort()
    with warnings.catch_warnings(record=True) as caught, global_seed(seed):
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", ResourceWarning)
        with plugin_call() as call:
            yield effort
        effort.seconds, effort.cpu_seconds = call.seconds, call.cpu_seconds
        effort.peak_memory_mb = peak_memory_mb()
    effort.warnings = list(dict.fromkeys(str(warning.message) for warning in caught))


class Fit:
    """One estimator on the training rows of a split."""

    def __init__(self, request: Request, threads: int) -> None:
        self.request, data, rows = request, request.data, request.split.train
        if data.design.order is not None:  # As a splitter that goes by position needs them.
            rows = rows[np.argsort(data.design.order[rows], kind="stable")]
        self.rows, self.schema, self.y = rows, data.schema, data.y[rows]
        self.design, self.adjusted = data.design.rows(rows).normalised(), data.adjusted
        self.weights = self.design.weights
        self.estimator = make_estimator(request.call, request.chosen)
        task, adjusted = self.schema.task, self.adjusted
        set_context(
            self.estimator,
            seed=request.seed,
            task=task,
            device=request.device,
            threads=threads,
            is_checked=self.design.is_checked,
        )
        check_suits(self.estimator, task)
        self.is_plain = fits_plain_form(self.estimator, task)
        self.adjustment = Adjustment.of(self.estimator, bool(adjusted.any()), request.as_predictor)
        kept = ~adjusted if request.given is None else self._mask(request.given) & ~adjusted
        kept = kept if self.adjustment is Adjustment.WITHHELD else kept | adjusted
        values, is_text, self._levels = data.values[rows], self.schema.is_text, None
        if len(many := many_levelled(values, is_text & kept)):
            # Beyond the features that the estimator is given, and no others.
            scores, given = task.null_residuals(self.y, self.design.offset), np.flatnonzero(kept)
            found = level_effects(
                values[:, given],
                is_text[given],
                np.searchsorted(given, many),
                scores,
                self.design,
                request.seed,
            )
            self._levels = found._replace(features=given[found.features])
        if data.is_sparse:
            takes = takes_sparse(self.estimator, len(rows) * int(kept.sum()))
            self.preprocessor = Preprocessor.fit_sparse(values, kept, request.scale, takes)
        else:
            self.preprocessor = Preprocessor.fit(
                values, is_text, request.scale, self.weights, self._levels
            ).only(kept)
        self.has_columns = bool(len(self.preprocessor.feature_of))

    def _mask(self, features: Sequence[int]) -> np.ndarray:
        return np.isin(np.arange(len(self.schema.features)), features)

    def arguments(self) -> dict[str, Any]:
        """Of `fit`, or None where the study has none. Copies, since it may overwrite them."""
        data, feature_of = self.request.data, self.preprocessor.feature_of
        # With no candidate beside them, a selector takes the covariates as plain columns.
        alone = self.adjusted[feature_of].all() and hasattr(self.estimator, "get_support")
        y, design = self.y.copy(), self.design
        if alone or self.adjustment is not Adjustment.CONDITIONED:
            design = replace(design, covariates=())
        if self.is_plain and design.exposure is not None:
            y, precisions = per_exposure(y, design.exposure, design.weights)
            weighs = accepted_by_fit(self.estimator, sample_weight=precisions)
            design = replace(design, exposure=None, weights=precisions if weighs else self.weights)
        X = self.preprocessor.transform(data.values, self.rows, self._levels)
        return {"X": X, "y": y, "feature_groups": feature_of.copy()} | design.fit_arguments(
            feature_of
        )

    def run(self) -> _Effort:
        arguments = self.arguments()
        with _watch(self.request.seed) as effort:
            try:
                if self.has_columns:
                    fit_routed(self.estimator, seed=self.request.seed, **arguments)
            except (TypeError, ValueError) as error:
                foreign = self.schema.task.is_censored and not isinstance(error, UserError)
                if foreign and _UNEXPECTED_FIELDS.search(str(error)):
                    raise UnsuitableError(f"It cannot take censored times: {error}") from error
                raise
        return effort

    @cached_property
    def selection(self) -> Selection:
        """Among the candidates."""
        return without_adjusted(self._answer, self.adjusted)

    @property
    def predicts(self) -> bool:
        """Whether it has predictions of its own that use every adjusted feature."""
        return hasattr(self.estimator, "predict") and self.adjustment.holds_in_predictions(
            self.estimator, self._answer, self.adjusted
        )

    @cached_property
    def _answer(self) -> Selection:
        found = Selection()
        if self.has_columns:
            feature_of, n_features = self.preprocessor.feature_of, len(self.schema.features)
            found = read_selection(self.estimator, feature_of, n_features)
        if found.scores is not None and np.isnan(found.scores).all():
            raise UserError(
                "All its scores are NaN, so its choice means nothing. Check that it suits "
                f"a {self.schema.task} target: SelectKBest, for one, needs the right score_func."
            )
        if found.selected is None and self.request.given is not None:
            return replace(found, selected=self._mask(self.request.given))
        return found

    @cached_property
    def _guess(self) -> float:
        """Per unit of any exposure."""
        guess, exposure = self.schema.task.guess(self.y, self.weights), self.design.exposure
        return guess if exposure is None else guess / np.average(exposure, weights=self.weights)

    def model(self, empty: bool = False) -> FittedModel:
        """After an `empty` selection it predicts a constant, unless features are adjusted for."""
        empty = (empty and not self.adjusted.any()) or not self.has_columns
        preprocessor = self.preprocessor.only(self._mask([])) if empty else self.preprocessor
        n_classes = len(self.schema.classes)
        shares = np.array(
            [np.average(self.y == code, weights=self.weights) for code in range(n_classes)]
        )
        return FittedModel(
            self.schema, preprocessor, None if empty else self.estimator, self._guess, shares
        )

    def predicted(self, record: Record, empty: bool = False) -> Record:
        """`record`, with this estimator's predictions of the test rows."""
        with _watch(self.request.seed) as effort:
            data, test, model = self.request.data, self.request.split.test, self.model(empty)
            exposure = at_rows(data.design.exposure, test)
            values, scores = model.predict_encoded(data.values[test], exposure)
            hazard = self._hazard(model) if self.schema.task.is_censored and len(test) else None
        return replace(
            _warned(record, effort),
            predictions=values.tolist(),
            class_scores=None if scores is None else scores.tolist(),
            hazard=hazard,
        )

    def _hazard(self, model: FittedModel) -> list[list[float]] | None:
        """Between the 10% and 90% points of the training times. It turns risks into curves."""
        some = np.arange(0, len(self.y), max(1, len(self.y) // _BASELINE_ROWS))
        risk = model.predict_encoded(self.request.data.values[self.rows[some]]).values
        y, weights = self.y[some], at_rows(self.weights, some)
        misfit = Cox().mean(risk, y, weights) - Cox().mean(0 * risk, y, weights)
        if misfit > 0.1 * np.average(y["event"], weights=weights):
            warnings.warn(
                "Its predictions do not fit the training rows as log hazard ratios, so they give "
                "no survival curves and no integrated Brier score.",
                stacklevel=1,
            )
            return None
        first, last = np.quantile(self.y["time"], [0.1, 0.9])
        times = np.linspace(first, last, _CURVE_TIMES)
        return list(np.column_stack([times, RiskSets(y, weights).log_hazard(risk, times)]).tolist())

    def record(self, effort: _Effort) -> Record:
        """The method's selection, with no predictions yet."""
        data, test = self.request.data, self.request.split.test
        with _watch(self.request.seed) as afterwards:
            found = self.selection
            if self.adjustment.caveat:
                warnings.warn(self.adjustment.caveat, stacklevel=1)
            if self.is_plain:
                warnings.warn(f"It was fitted on {self.schema.task.plain_form}.", stacklevel=1)
        y, censored = data.y[test], self.schema.task.is_censored
        tested = data.design.rows(test)
        borrowed = float(getattr(self.estimator, "borrowed_seconds_", 0.0))
        record = Record(
            task=self.schema.task,
            features=self.schema.features,
            classes=self.schema.classes,
            positive=self.schema.positive,
            truth=data.originals,
            true_pairs=data.true_pairs,
            seed=self.request.seed,
            n_train=len(self.y),
            test_rows=test.tolist(),
            y_test=(y["time"] if censored else y).tolist(),
            events=y["event"].tolist() if censored else None,
            weights=None if tested.weights is None else tested.weights.tolist(),
            exposure=None if tested.exposure is None else tested.exposure.tolist(),
            adjusted=np.flatnonzero(self.adjusted).tolist(),
            guess=self._guess,
            selected=None if found.selected is None else np.flatnonzero(found.selected).tolist(),
            scores=None if found.scores is None else found.scores.tolist(),
            q_values=self._q_values(),
            sets=found.sets,
            set_probabilities=found.set_probabilities,
            interactions=found.interactions,
            seeks_interactions=found.seeks_interactions,
            extras=found.extras,
            tuned=found.tuned,
            predicts=self.predicts,
            seconds=effort.seconds + borrowed,
            cpu_seconds=effort.cpu_seconds + borrowed,
            peak_memory_mb=effort.peak_memory_mb,
            warnings=effort.warnings,
        )
        return _warned(self._with_cross_validated(record), afterwards)

    def _q_values(self) -> list[float] | None:
        if not (self.has_columns and serves_every_level(self.request.call)):
            return None
        feature_of, least = self.preprocessor.feature_of, np.ones(len(self.schema.features))
        own = as_numbers(getattr(self.estimator, "q_values_", ()), "q_values_", (len(feature_of),))
        np.fmin.at(least, feature_of, own)
        return list(np.where(self.adjusted, 1.0, least).tolist())

    def _with_cross_validated(self, record: Record) -> Record:
        found = getattr(self.estimator, "cross_validated_", None) if self.has_columns else None
        if not isinstance(found, CrossValidated):
            return record
        expected = found.expected
        if self.schema.task.has_classes:  # The training rows may lack a class.
            expected = expected @ np.eye(len(self.schema.classes))[np.unique(self.y)]
        rows = self.rows[found.rows]
        return replace(record, cv_rows=rows.tolist(), cv_predictions=expected.tolist())


def fit_methods(requests: Sequence[Request], threads: int) -> list[tuple[Fit, Record]]:
    """Several requests, all for one method, go through its `fit_many` hook."""
    fits = [Fit(request, threads) for request in requests]
    batch = [fit for fit in fits if fit.has_columns]
    alike = len({repr(request.chosen) for request in requests}) == 1
    # One fit at a time refuses the weights that a batch would drop.
    if len(batch) < 2 or not alike or any(_drops_weights(fit) for fit in batch):
        return [(fit, fit.record(fit.run())) for fit in fits]
    estimators = [fit.estimator for fit in batch]
    arguments = [fit.arguments() for fit in batch]
    for each in arguments:
        optional = {name: each.pop(name) for name in each.keys() - {"X", "y"}}
        each |= accepted_by_fit(estimators[0], **optional)
    with _watch(requests[0].seed) as effort:
        estimators[0].fit_many(estimators, arguments)
    effort.seconds /= len(fits)
    effort.cpu_seconds /= len(fits)
    return [(fit, fit.record(effort)) for fit in fits]


def _drops_weights(fit: Fit) -> bool:
    return fit.weights is not None and not accepted_by_fit(fit.estimator, sample_weight=fit.weights)


def serves_every_level(call: Config) -> bool:
    """Whether the method's `fdr` only cuts its `q_values_`, so that one fit does for all."""
    if "fdr" not in call:
        return False
    kind = call["_target_"] if callable(call["_target_"]) else locate(call["_target_"])
    return bool(getattr(kind, "selects_by_q_values", False)) and not hasattr(kind, "predict")


def deciding_part(call: Config) -> Config:
    """Of a method's call, what its fit depends on."""
    return {k: v for k, v in call.items() if k != "fdr"} if serves_every_level(call) else call


def at_level(record: Record, request: Request) -> Record:
    """`record`, which may come from a fit at another `fdr`, at that of `request`."""
    if record.q_values is None:
        return record
    level = request.chosen.get("fdr", request.call["fdr"])
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) < 1:
        raise UserError(f"method.fdr lies between 0 and 1, not {level!r}.")
    return replace(record, selected=np.flatnonzero(np.array(record.q_values) <= level).tolist())


def with_top_k(record: Record, top_k: int | None) -> Record:
    """The `top_k` best-scored features, never padded with those that the method left out."""
    if top_k is None:
        return record
    if record.scores is None:
        said = [] if record.selected == [] else ["top_k was not applied: the method does not rank."]
        return replace(record, top_k=top_k, warnings=[*record.warnings, *said])
    scores = np.array(record.scores)
    silent = np.isnan(scores)
    if record.selected is not None:
        silent |= (scores == 0) & ~np.isin(np.arange(len(scores)), record.selected)
    order = best_first(scores, record.seed)
    selected = sorted(order[~silent[order]][:top_k].tolist())
    return replace(record, top_k=top_k, selected=selected, sets=None, set_probabilities=None)


def goes_downstream(record: Record, score_with: str) -> bool:
    """Whether the downstream model predicts for this selection, and not the method itself."""
    reranked = record.top_k is not None and record.scores is not None
    return reranked or not record.predicts or score_with == "downstream"


def predict_downstream(record: Record, request: Request, threads: int) -> Record:
    """`request` is for the downstream model, which is given the record's selection."""
    if record.selected is None and not record.predicts:
        raise UserError(
            "The method neither selects (get_support) nor predicts. If it ranks, "
            "set method.top_k to the number of features to keep."
        )
    if not record.test_rows:
        return replace(record, predictions=[], class_scores=None)
    try:
        fit = Fit(replace(request, given=record.selected, as_predictor=True), threads)
        return fit.predicted(_warned(record, fit.run()))
    except UnsuitableError as error:
        raise UnsuitableError(f"The downstream model: {error} Choose another.") from error


def _warned(record: Record, effort: _Effort) -> Record:
    return replace(record, warnings=list(dict.fromkeys(record.warnings + effort.warnings)))
