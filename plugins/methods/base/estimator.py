"""The scikit-learn plumbing that the built-in methods share. A user's method needs none of it."""

import functools
import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from benchbed import sparsity
from benchbed.design import Design, as_exposure, as_ranks, as_weights
from benchbed.errors import UnsuitableError, UserError
from benchbed.model import steps as s
from benchbed.outcomes import Family
from benchbed.plugins.methods.base.constraints import (
    StrOptions,
)
from benchbed.plugins.methods.base.problem import Problem
from benchbed.scaling import Map, Standardiser, binary_unit, row_blocks, threaded
from benchbed.survival import concordance
from benchbed.tasks import BINARY, MAX_EVEN_CLASSES, REGRESSION, TASKS, infer_task

#: The arguments of `fit` that only some methods can use, by their names in `_handles`.
_OPTIONAL = {"weights": "sample_weight", "adjust": "adjust", "families": "exposure"}
_TABLE: dict[str, Any] = {"dtype": [np.float64, np.float32], "accept_sparse": "csc"}
#: A longer table is standardised on the method's `n_jobs` threads.
_THREADED_ROWS = 50_000
_REFUSALS = {
    "weights": "cannot take row weights (sample_weight)",
    "adjust": "cannot adjust for columns (adjust)",
}


@dataclass(kw_only=True, eq=False, repr=False)
class Method(BaseEstimator, ABC):
    """Turns `fit`'s arguments into a `Problem`.

    Subclasses add parameters as dataclass fields, extend `_parameter_constraints` (which the
    harness checks before any work), and implement `_solve`.
    """

    task: str = "auto"
    random_state: Any = None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "task": [StrOptions({"auto", *(family.parameter for family in TASKS.values())})],
        "random_state": ["random_state"],
    }
    # So that a Pipeline or a search with metadata routing passes them on unasked.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ("groups", "feature_groups", "order", "gap"), True
    )
    #: What `_solve` can use beside classes and plain numbers: "weights", "adjust", the name of a
    #: family, or "families" for any. With "offset", it gets an exposure as such and not as rates.
    #: `fit` refuses the rest. With "sparse", a table that is worth it stays sparse.
    _handles: ClassVar[set[str]] = set()

    def __init_subclass__(cls, **options: Any) -> None:
        # The harness, and wrappers such as bagging, offer `fit` whatever its signature names.
        inherited = inspect.unwrap(cls.fit)

        @functools.wraps(inherited)
        def fit(self: Any, *arguments: Any, **named: Any) -> Any:
            return inherited(self, *arguments, **named)

        signature = inspect.signature(inherited)
        hidden = {name for part, name in _OPTIONAL.items() if part not in cls._handles}
        shown = [each for name, each in signature.parameters.items() if name not in hidden]
        fit.__signature__ = signature.replace(parameters=shown)  # type: ignore[attr-defined]
        cls.fit = fit  # type: ignore[method-assign]
        super().__init_subclass__(**options)

    @classmethod
    def takes(cls, family: Family) -> bool:
        return family.plain == family or not cls._handles.isdisjoint({family, "families"})

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        feature_groups: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        order: ArrayLike | None = None,
        adjust: ArrayLike | None = None,
        gap: int = 0,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Fit on `X` (rows, columns), which may be sparse, and `y` (rows,).

        Rows with one label in `groups` (rows,) share an inner fold. Columns with one label in
        `feature_groups` (columns,) are kept or dropped together.

        `y` may be censored times, as `benchbed.tasks.censored` makes them. `sample_weight` (rows,)
        is how much of the population each row stands for, on any scale. With `order` (rows,),
        inner folds train on the past, and leave out `gap` of its values before they validate.
        `adjust` holds the indices of the columns that are in every model, and are never selected.
        With `task="count"`, `exposure` (rows,) is what each count is per, and `predict` then gives
        the count per unit of it. A method that cannot use one of these refuses it.
        """
        design = sample_weight, order, adjust, gap, exposure
        self._solve(self._read(X, y, groups, feature_groups, *design))
        return self

    @abstractmethod
    def _solve(self, problem: Problem) -> None:
        """Set the fitted attributes."""

    def _read(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        feature_groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        order: ArrayLike | None = None,
        adjust: ArrayLike | None = None,
        gap: int = 0,
        exposure: ArrayLike | None = None,
    ) -> Problem:
        self._validate_params()
        given = {
            "weights": sample_weight is not None,
            "adjust": adjust is not None and np.size(adjust) > 0,
        }
        for part, refusal in _REFUSALS.items():
            if given[part] and part not in self._handles:
                raise UnsuitableError(f"{type(self).__name__} {refusal}.")
        if isinstance(y, np.recarray):  # As `DataFrame.to_records` gives. scikit-learn fails on it.
            y = y.view((np.void, y.dtype), np.ndarray)
        table, target = validate_data(self, X, y, ensure_min_samples=2, **_TABLE)
        table = (sparsity.in_best_form if "sparse" in self._handles else sparsity.dense)(table)
        design = _read_design(table.shape[0], sample_weight, groups, order, gap, exposure)
        if design.weights is not None and not design.weights.all():
            kept = design.weights > 0
            table, target, design = table[kept], target[kept], design.rows(kept).normalised()
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        target, target_scale = self._encode_target(target)
        if design.exposure is not None:
            if not self.task_.takes_exposure:
                raise UserError('An exposure is for counts. Set task="count", or give none.')
            self._in_user_units: list[s.Step] = [s.Scale(1 / design.exposure.mean())]
            design = replace(design, exposure=design.exposure / design.exposure.mean())
        self._keeps_zeros = sparse.issparse(table)
        if self._keeps_zeros:
            scaler = Standardiser.uncentred(table)
            table = scaler.transform_sparse(table)
        else:
            n_jobs = getattr(self, "n_jobs", 1) if len(table) > _THREADED_ROWS else 1
            with threaded(effective_n_jobs(n_jobs)) as each:
                scaler, table = _standardise(table, "a column", each)
        labels = _codes(feature_groups, table.shape[1], "feature_groups", "column")
        self._order, self._feature_of_input = _neutral_order(table, labels, seed)
        self._scaler = scaler.only(self._order)
        covariates = np.unique(self._feature_of_input[_read_adjust(adjust, table.shape[1])])
        problem = Problem(
            X=_reordered(table, self._order),
            y=target,
            task=self.task_,
            feature_of=self._feature_of_input[self._order],
            design=replace(design, covariates=tuple(covariates.tolist())),
            target_scale=target_scale,
            seed=seed,
        )
        self._adjusted = problem.adjusted
        if self._adjusted.all() and isinstance(self, SelectorMixin):
            raise UserError("Every column is adjusted for, so none is left to select. Name fewer.")
        return problem if "offset" in self._handles else problem.as_rates()

    def _narrowed(self, problem: Problem, features: np.ndarray) -> Problem:
        """A sparse problem on a mask of its features, dense. The estimator then reads no others."""
        columns = np.flatnonzero(features[problem.feature_of])
        narrow = problem.only(features)
        scaler, X = _standardise(sparsity.dense(narrow.X), "a column")
        self._scaler, self._keeps_zeros = scaler.after(self._scaler.only(columns)), False
        self._order, self._adjusted = self._order[columns], narrow.adjusted
        self._feature_of_input = np.where(features, features.cumsum() - 1, -1)[
            self._feature_of_input
        ]
        n_varying = len(np.unique(problem.feature_of[np.diff(problem.X.indptr) > 0]))
        return replace(narrow, X=X, n_screened_out=max(n_varying - narrow.n_features, 0))

    def _encode_target(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        """`Problem.y`, and what it was divided by."""
        self.task_ = infer_task(y, self.task)
        if not self.takes(self.task_):
            raise UnsuitableError(f"{type(self).__name__} cannot take {self.task_.label}.")
        self._in_user_units = []
        if self.task_.has_classes:
            return self._encode_classes(y), 1.0
        if self.task_ == REGRESSION:
            return self._standardise_target(y)
        self.task_.check(y, "y")
        target = self.task_.encode_target(y)[0]
        if self.task_.measure == "ratio":  # Its unit is arbitrary, and may be beyond float32.
            self._in_user_units = [s.Scale(unit := float(binary_unit(target)))]
            return target / unit, 1.0
        return target, 1.0

    def _encode_classes(self, y: np.ndarray) -> np.ndarray:
        if not self.task_.is_ordered and (self.task != "auto" or y.dtype.kind != "f"):
            check_classification_targets(y)
        self.task_.check(y, "y")
        codes = self.task_.encode_target(y)[0]
        labels = y[np.unique(codes, return_index=True)[1]]
        if len(labels) < 2:
            raise UserError("The training rows hold one class only. At least two are needed.")
        if len(labels) == 2:
            self.task_ = BINARY
        self._code_of_class = np.argsort(labels)
        self.classes_ = labels[self._code_of_class]
        return codes

    def _standardise_target(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        if self.task == "auto" and _may_be_labels(y):
            warnings.warn(
                "y has a few whole numbers, some of them rare, so it is taken as a quantity. "
                'Set task="classification" if they are labels, or "regression".',
                stacklevel=2,
            )
        scaler, scaled = _standardise(y.astype(np.float64)[:, None], "the target")
        spread = np.where(np.isfinite(scaler.spread), scaler.spread, 0)
        self._in_user_units = [s.Scale(spread, scaler.mean), s.Scale(scaler.unit)]
        return scaled[:, 0], float(spread[0] * scaler.unit[0]) or 1.0

    def _per_column(self, per_feature: np.ndarray) -> np.ndarray:
        """Spread one value per feature of the `Problem` over the caller's columns.

        Those that were screened out get 0.
        """
        per_feature = np.asarray(per_feature)
        return np.concatenate([per_feature, np.zeros_like(per_feature[:1])])[self._feature_of_input]

    def _as_interactions(self, groups: Iterable[Sequence[int]]) -> list[tuple[int, ...]]:
        """Groups of several features of the `Problem`, each by the caller's first column."""
        features, columns = np.unique(self._feature_of_input, return_index=True)
        first = columns[features >= 0]
        return [tuple(sorted(first[list(each)].tolist())) for each in groups if len({*each}) > 1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        return tags


class Selector(SelectorMixin, Method):
    """A method that selects and ranks. `_solve` calls `_answer`."""

    def _answer(self, selected: np.ndarray, scores: np.ndarray) -> None:
        """Both have one entry per feature of the `Problem`. An adjusted one is left out here."""
        selected, scores = (np.where(self._adjusted, 0, each) for each in (selected, scores))
        self.support_ = self._per_column(selected).astype(bool)
        self.feature_importances_ = self._per_column(scores).astype(np.float64)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


class Predictor(Method):
    """A method that predicts, through `_outputs`."""

    @abstractmethod
    def _outputs(self, X: np.ndarray) -> np.ndarray:
        """For rows laid out like `Problem.X`.

        A number: (rows,) means on the scale of `Problem.y`. Two classes: (rows,) logits of code 1.
        More: (rows, classes) logits, by code. Censored times: (rows,) log hazard ratios.
        """

    def _output_steps(self) -> list[s.Step]:
        """`_outputs` as the steps of a saved model. They end in (rows, 1) or (rows, classes)."""
        raise NotImplementedError(f"{type(self).__name__} has no `_output_steps`")

    def to_steps(self) -> list[s.Step]:
        """For a model's file: what gives (rows, 1) values, or (rows, classes) class scores."""
        check_is_fitted(self)
        used, rest = s.first_columns(self._output_steps(), len(self._order))
        steps = [s.Take(self._order[used]), s.Standardise(**vars(self._scaler.only(used))), *rest]
        if not self.task_.has_classes:
            return [*steps, *self._in_user_units]
        if hasattr(self, "predict_proba"):
            steps += s.probabilities(len(self.classes_))
        elif self.task_ == BINARY:
            steps.append(s.Scale(np.array([-1.0, 1.0])))
        return [*steps, s.Take(self._code_of_class)]

    def _raw_outputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        table = sparsity.take(validate_data(self, X, reset=False, **_TABLE), self._order)
        if self._keeps_zeros:
            table = self._scaler.transform_sparse(sparsity.canonical(table))
        else:
            table = sparsity.dense(table).astype(np.float64, copy=False)
            self._scaler.transform(table, out=table)
        return np.asarray(self._outputs(table), dtype=np.float64)

    def _logits(self, X: ArrayLike) -> np.ndarray:
        """Ordered like `classes_`; for two classes, the logit of the second."""
        outputs = self._raw_outputs(X)
        if self.task_ == BINARY:
            return outputs if self._code_of_class[1] == 1 else -outputs
        return outputs[:, self._code_of_class]

    def _classifies(self) -> bool:
        return self._kind in ("auto", "classification")

    @property
    def _kind(self) -> str:
        """Of its predictions, or "auto" until it is known."""
        task = getattr(self, "task_", self.task)
        return TASKS[task].kind if isinstance(task, str) and task in TASKS else task

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Class labels or target values, shape (rows,).

        For censored times, the risk: the log hazard ratio, higher meaning earlier.
        """
        check_is_fitted(self)
        if not self.task_.has_classes:
            return s.run(self._in_user_units, self._raw_outputs(X))
        logits = self._logits(X)
        return self.classes_[(logits > 0).astype(int) if logits.ndim == 1 else logits.argmax(1)]

    @available_if(_classifies)
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Shape (rows, classes), ordered like `classes_`."""
        logits = self._logits(X)
        if logits.ndim == 1:
            return np.column_stack([expit(-logits), expit(logits)])
        return softmax(logits, axis=1)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None) -> float:
        """Accuracy, r2 for regression, or the concordance for censored times."""
        predicted = self.predict(X)
        if not self.task_.has_classes:
            target = self.task_.encode_target(np.asarray(y))[0]
            if self.task_.is_censored:
                return concordance(target, predicted, sample_weight)
            unit = binary_unit(np.ravel(target))  # So that no square overflows or vanishes.
            return float(r2_score(target / unit, predicted / unit, sample_weight=sample_weight))
        if self.task == "auto" and not np.isin(y, self.classes_).all():
            warnings.warn(
                "Some classes in y were not in the training rows. If scikit-learn made the folds, "
                'set task="classification", so that it stratifies them.',
                stacklevel=2,
            )
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._kind == "survival":
            return tags
        if not self._classifies():
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
            return tags
        tags.classifier_tags = ClassifierTags()
        if self.task != "auto" or hasattr(self, "task_"):
            tags.estimator_type = "classifier"
        return tags


def _may_be_labels(y: np.ndarray) -> bool:
    return (
        bool((y[:100] % 1 == 0).all() and (y % 1 == 0).all())
        and len(pd.unique(y)) <= MAX_EVEN_CLASSES
    )


def _standardise(values: np.ndarray, name: str, each: Map = map) -> tuple[Standardiser, np.ndarray]:
    scaler = Standardiser.fit(values, each)
    if scaler.finds_wild(values, each):
        warnings.warn(
            f"Some values of {name} lie extremely far from the rest. The fit takes the nearest "
            "ordinary value for each. Correct them or, if they are real, use a logarithm.",
            stacklevel=2,
        )
    return scaler, scaler.transform(values, np.empty(values.shape), each)


def _reordered(table: sparsity.Matrix, order: np.ndarray) -> sparsity.Matrix:
    """A dense one in place, so that a long table is held once."""
    if sparse.issparse(table):
        return table[:, order]
    for rows in row_blocks(len(table)):
        table[rows] = np.take(table[rows], order, axis=1)
    return table


def _read_design(
    count: int, weights: Any, groups: Any, order: Any, gap: int, exposure: Any
) -> Design:
    for name, values in ("sample_weight", weights), ("order", order), ("exposure", exposure):
        if values is not None and (shape := np.asarray(values).shape) != (count,):
            raise UserError(f"{name} has shape {shape}. Give one value per row: {count}.")
    if gap and order is None:
        raise UserError("gap counts values of the order. Give order too.")
    return Design(
        groups=None if groups is None else _codes(groups, count, "groups", "row"),
        order=None if order is None else as_ranks(order),
        gap=gap,
        weights=None if weights is None else as_weights(weights, "sample_weight"),
        exposure=None if exposure is None else as_exposure(exposure, "exposure"),
    )


def _read_adjust(adjust: Any, n_columns: int) -> np.ndarray:
    columns = np.ravel(() if adjust is None else adjust)
    if len(columns) and not (
        columns.dtype.kind in "iu" and np.isin(columns, range(n_columns)).all()
    ):
        raise UserError(
            f"adjust holds indices of columns, from 0 to {n_columns - 1}, not {adjust!r:.80}."
        )
    return columns.astype(int)


def _codes(labels: ArrayLike | None, count: int, name: str, unit: str) -> np.ndarray:
    if labels is None:
        return np.arange(count)
    if np.shape(labels) != (count,):
        raise UserError(f"{name} has shape {np.shape(labels)}. Give one label per {unit}: {count}.")
    return pd.factorize(np.asarray(labels), use_na_sentinel=False)[0]


def _neutral_order(
    X: sparsity.Matrix, labels: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """A random order of the columns that follows their values, so position favours none.

    Returns that order, with each feature's columns together, and each column's new feature number.
    """
    rng = np.random.default_rng(seed)
    direction = rng.standard_normal(X.shape[0])
    along = direction @ X if sparse.issparse(X) else np.einsum("i,ij->j", direction, X)
    # Rounding makes copies tie exactly, and the draw then decides.
    keys = np.abs(along).round(7)
    feature_keys = np.bincount(labels, weights=keys)
    feature_order = np.lexsort((rng.random(len(feature_keys)), feature_keys))
    feature_of = np.argsort(feature_order)[labels]
    return np.lexsort((keys, feature_of)), feature_of
