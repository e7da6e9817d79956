"""Fitting a method on the training rows of a split, and recording what it answers."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from benchbed.data.encoded import Encoded
from benchbed.errors import UnsuitableError, UserError
from benchbed.estimators import reading as answer
from benchbed.loading.targets import METHOD_KEYS, build
from benchbed.model_selection import Split
from benchbed.preprocessing import Prepared, prepare
from benchbed.results.record import Record


@dataclass(frozen=True, eq=False)
class Request:
    """All that decides a record, apart from the code."""

    data: Encoded
    split: Split
    seed: int
    method: Mapping[str, Any]
    #: Predicts for a method that does not, or whose selection `top_k` has replaced.
    downstream: Mapping[str, Any]
    device: str
    top_k: int | None
    #: The names of the only features that the method is given, if not all.
    given: Sequence[str] | None


@dataclass
class _Effort:
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)


def fit_cells(requests: Sequence[Request], threads: int) -> list[Record]:
    """Several requests, all for one method, go through its `fit_many` hook."""
    cells = [_Fit(request, threads) for request in requests]
    to_fit = [cell for cell in cells if cell.table.train.size]
    estimators = [cell.estimator for cell in to_fit]
    with _watch(requests[0].seed) as effort:
        if len(to_fit) > 1:
            arguments = [cell.arguments(cell.estimator, cell.table) for cell in to_fit]
            estimators[0].fit_many(estimators, arguments)
        elif to_fit:
            to_fit[0].fit(estimators[0], to_fit[0].table)
    share = _Effort(effort.seconds / len(cells), effort.warnings)
    return [cell.record(share) for cell in cells]


@contextmanager
def _watch(seed: int) -> Iterator[_Effort]:
    effort = _Effort()
    with warnings.catch_warnings(record=True) as caught, answer.global_seed(seed):
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", ResourceWarning)
        start = time.perf_counter()
        yield effort
        effort.seconds = time.perf_counter() - start
    effort.warnings = list(dict.fromkeys(str(warning.message) for warning in caught))


class _Fit:
    def __init__(self, request: Request, threads: int) -> None:
        self.request, self.threads, self.data = request, threads, request.data
        self.y = self.data.y[request.split.train]
        self.n_features = len(self.data.features)
        self.estimator = self._make(request.method)
        self.table = prepare(self.data, request.split)
        self.given = None
        if request.given is not None:
            self.given = np.isin(self.data.features, list(request.given))
            self.table = self.table.only(self.given)

    def _make(self, config: Mapping[str, Any]) -> Any:
        estimator = build(config, skip=METHOD_KEYS)
        request, task = self.request, self.data.task
        answer.set_context(
            estimator, seed=request.seed, task=task, device=request.device, threads=self.threads
        )
        if hasattr(estimator, "__sklearn_tags__"):
            if task == "regression" and is_classifier(estimator):
                raise UnsuitableError("It is a classifier, and the target is continuous.")
            if task != "regression" and is_regressor(estimator):
                raise UnsuitableError("It is a regressor, and the target has classes.")
        return estimator

    def arguments(self, estimator: Any, table: Prepared) -> dict[str, Any]:
        groups = None if self.data.groups is None else self.data.groups[self.request.split.train]
        extra = answer.accepted_by_fit(estimator, groups=groups, feature_groups=table.feature_of)
        # Copies, since an estimator may overwrite its input and the downstream model comes after.
        return {"X": table.train.copy(), "y": self.y.copy(), **extra}

    def fit(self, estimator: Any, table: Prepared) -> None:
        arguments = self.arguments(estimator, table)
        estimator.fit(arguments.pop("X"), arguments.pop("y"), **arguments)

    def record(self, effort: _Effort) -> Record:
        request, data = self.request, self.data
        with _watch(request.seed) as afterwards:
            own, scores = self._read()
            selected = self.given if own is None else own
            predicts = hasattr(self.estimator, "predict")
            if request.top_k is not None and scores is not None:
                selected, predicts = self._top(scores, own), False
            elif request.top_k is not None and self.table.train.size:
                warnings.warn("top_k was not applied: the method does not rank.", stacklevel=1)
            if selected is None and not predicts:
                raise UserError(
                    "The method neither selects (get_support) nor predicts. If it ranks, "
                    "set method.top_k to the number of features to keep."
                )
            predictions, class_scores = self._predict(selected, predicts)
        front = getattr(self.estimator, "pareto_front_", None)
        return Record(
            task=data.task,
            features=data.features,
            classes=data.classes,
            truth=_truth(data),
            seed=request.seed,
            n_train=len(self.y),
            test_rows=request.split.test.tolist(),
            y_test=data.y[request.split.test].tolist(),
            guess=self._guess(),
            selected=None if selected is None else np.flatnonzero(selected).tolist(),
            scores=None if scores is None else scores.tolist(),
            top_k=request.top_k,
            predictions=predictions.tolist(),
            class_scores=None if class_scores is None else class_scores.tolist(),
            interactions=self._interactions(),
            pareto_front=None if front is None else np.asarray(front, dtype=float).tolist(),
            seconds=effort.seconds + getattr(self.estimator, "borrowed_seconds_", 0.0),
            warnings=list(dict.fromkeys(effort.warnings + afterwards.warnings)),
        )

    def _read(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """By feature: it is selected if any of its columns is, and scores as its best column."""
        feature_of = self.table.feature_of
        if not len(feature_of):
            return None, None
        support = answer.read_support(self.estimator, len(feature_of))
        column_scores = answer.read_scores(self.estimator, len(feature_of))
        selected = scores = None
        if support is not None:
            selected = np.isin(np.arange(self.n_features), feature_of[support])
        if column_scores is not None:
            if np.isnan(column_scores).all():
                raise UserError(
                    "All its scores are NaN, so its choice means nothing. Check that it suits "
                    f"a {self.data.task} target: SelectKBest, for one, needs the right score_func."
                )
            scores = np.full(self.n_features, np.nan)
            np.fmax.at(scores, feature_of, column_scores)
        return selected, scores

    def _top(self, scores: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        """Never padded with features of which the method said nothing."""
        silent = np.isnan(scores) if own is None else np.isnan(scores) | (~own & (scores == 0))
        order = answer.best_first(scores, self.request.seed)
        return np.isin(np.arange(self.n_features), order[~silent[order]][: self.request.top_k])

    def _guess(self) -> float:
        is_regression = self.data.task == "regression"
        return float(self.y.mean() if is_regression else np.bincount(self.y).argmax())

    def _predict(
        self, selected: np.ndarray | None, predicts: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        n_test, n_classes = len(self.request.split.test), len(self.data.classes)
        if not n_test or (selected is not None and not selected.any()):
            flat = np.zeros((n_test, n_classes)) if n_classes else None
            return np.full(n_test, self._guess()), flat
        model, table = self.estimator, self.table
        if not predicts:
            assert selected is not None
            model, table = self._make(self.request.downstream), table.only(selected)
            self.fit(model, table)
        predictions = np.asarray(model.predict(table.test.copy()), dtype=float).reshape(n_test)
        if not np.isfinite(predictions).all():
            raise UserError("Its predictions are not all finite numbers.")
        return predictions, self._class_scores(model, table.test) if n_classes else None

    def _class_scores(self, model: Any, X: np.ndarray) -> np.ndarray | None:
        scorer = getattr(model, "predict_proba", None) or getattr(model, "decision_function", None)
        if scorer is None:
            return None
        scores = np.asarray(scorer(X), dtype=float)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        # A class that is absent from the training rows scores the same in every row.
        complete = np.zeros((len(X), len(self.data.classes)))
        complete[:, np.unique(self.y)] = scores
        return complete

    def _interactions(self) -> list[list[int]]:
        found = getattr(self.estimator, "interactions_", ())
        sets = {tuple(np.unique(self.table.feature_of[list(each)]).tolist()) for each in found}
        return [list(features) for features in sorted(sets) if len(features) > 1]


def _truth(data: Encoded) -> list[int] | None:
    if data.roles is None:
        return None
    position = {name: index for index, name in enumerate(data.features)}
    original = {**data.roles.copies, **{name: name for name in data.roles.true}}
    return [position[original[name]] if name in original else -1 for name in data.features]
