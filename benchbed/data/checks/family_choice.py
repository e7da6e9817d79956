"""Which family a file's target is: by its labels, or by the model that fits its values best."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import chi2, rankdata, skew

from benchbed.errors import UserError
from benchbed.outcomes import Family
from benchbed.outcomes.glm import GLM, fit_glm
from benchbed.tasks import COUNT, MAX_CLASSES, MULTICLASS, ORDINAL, POSITIVE, REGRESSION, infer_task

#: Labels that are all on one of these scales have its order.
_SCALES = (
    "none|very low|low|medium low|med|mid|medium|middle|moderate|average|normal|intermediate|"
    "medium high|high|very high",
    "none|absent|no|minimal|slight|mild|moderate|moderately severe|severe|very severe|extreme",
    "very bad|very poor|bad|poor|fair|average|ok|good|very good|great|excellent",
    "strongly disagree|disagree|somewhat disagree|slightly disagree|neutral|"
    "neither agree nor disagree|slightly agree|somewhat agree|agree|strongly agree",
    "very dissatisfied|dissatisfied|neutral|satisfied|very satisfied",
    "very unlikely|unlikely|neutral|somewhat likely|likely|very likely",
    "never|rarely|seldom|occasionally|sometimes|often|frequently|usually|very often|always",
    "much worse|worse|same|unchanged|no change|better|improved|much better",
    "very negative|negative|neutral|positive|very positive",
    "very small|small|medium|large|very large",
    "stage 0|stage i|stage ii|stage iii|stage iv",
)
#: Whole numbers under a name that ends in one of these words are labels, whatever fits them.
_LABEL_NAMES = re.compile(
    r"(?<![a-z])(class|label|category|species|type|code|id|cluster|digit|mode|diagnosis)$",
    re.IGNORECASE,
)
#: The fits use at most this many rows, candidate columns and terms.
_ROWS, _COLUMNS, _TERMS = 2000, 500, 8
#: Of every test here.
_LEVEL = 0.001
#: An order is doubted if its model gains less than this share of what unordered classes gain.
#: The second is for up to `_MAX_CODES` whole numbers that look like a quantity by themselves.
_ORDER_KEEPS, _QUANTITY_KEEPS, _MAX_CODES = 0.85, 0.5, 30
#: Levels are classes if the columns leave less than this share of their entropy: a score is noisy.
_SEPARABLE = 0.2
#: A log link must beat the plain number by this log likelihood in all, plus this much a row.
_MARGIN, _MARGIN_PER_ROW = 5.0, 0.03
#: This share of the rows at each end is left out of that comparison, so that outliers have no say.
_TRIMMED = 0.02
_LEAST_SKEW = 0.7
#: Past this dispersion times mean, Poisson's noise is a small part, and whole numbers are amounts.
_AMOUNT_LIKE = 20.0


class Choice(NamedTuple):
    family: Family
    #: For an ordinal target, its labels from the lowest, unless they are numbers.
    levels: Sequence[object] | None = None
    #: Completes "The task is ...: ". Empty where the user said, or the values alone do.
    reason: str = ""


_UNORDERED = Choice(MULTICLASS, reason="the columns do not follow the order of its numbers")
_AS_COUNTS = Choice(COUNT, reason="its whole numbers are distributed as counts are")
_AS_AMOUNTS = Choice(POSITIVE, reason="it is above 0 and skewed, and the columns multiply it")


def choose_family(
    y: np.ndarray,
    X: pd.DataFrame,
    name: str,
    task: str | None = None,
    levels: Sequence[object] | None = None,
    has_exposure: bool = False,
) -> Choice:
    """For the target `name`, which has no missing value, given the user's keys."""
    for given, implied, key in (
        (levels, ORDINAL, "levels"),
        (has_exposure or None, COUNT, "exposure"),
    ):
        if given is not None and task not in (None, implied):
            raise UserError(f"dataset.{key} is for the task {implied}, not {task}. Remove one.")
        task = task if given is None else implied
    family = infer_task(y, task)
    if y.dtype.kind not in "iuf" and family in (MULTICLASS, ORDINAL) and levels is None:
        levels = _on_a_scale(pd.unique(y)) if task in (None, ORDINAL) else None
        if levels is not None:
            return Choice(ORDINAL, levels, f"its labels run {' < '.join(map(str, levels))}")
    if task is not None or y.dtype.kind not in "iuf" or family not in (MULTICLASS, REGRESSION):
        return Choice(family, levels)
    if family.has_classes and _LABEL_NAMES.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)):
        return Choice(family)
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:_ROWS])
    is_count = bool(y.min() >= 0 and not (y % 1).any())
    is_positive, some, terms = bool(y.min() > 0), y[rows].astype(float), _candidates(X, rows)
    if family.has_classes:
        return _among_few_values(some, terms, is_count)
    may_be_codes = not (y % 1).any() and len(pd.unique(y)) <= min(_MAX_CODES, len(y) / 10)
    if may_be_codes and _OrderTest.of(some, terms).refutes_order(_QUANTITY_KEEPS):
        return _UNORDERED
    if is_count or is_positive:
        return _among_many_values(some, terms, is_count, is_positive)
    return Choice(family)


def _on_a_scale(labels: np.ndarray) -> list[object] | None:
    words = [" ".join(re.split(r"[\s_-]+", str(label).strip().lower())) for label in labels]
    for scale in (each.split("|") for each in _SCALES):
        if set(words) <= set(scale) and len(set(words)) == len(words):
            return [labels[words.index(word)] for word in scale if word in words]
    return None


class _OrderTest(NamedTuple):
    """The log likelihoods of the values as classes with no term, with `X`, and in their order."""

    X: np.ndarray
    n_values: int
    null: float
    unordered: float
    ordered: float

    @classmethod
    def of(cls, y: np.ndarray, candidates: np.ndarray) -> "_OrderTest":
        values, codes = np.unique(y, return_inverse=True)
        # Terms are chosen as for classes, so that an order gets no head start.
        X = _forward(candidates, np.eye(len(values))[codes])
        models = (MULTICLASS, X[:, :1]), (MULTICLASS, X), (ORDINAL, X)
        return cls(X, len(values), *(_fit(*model, codes).log_likelihood for model in models))

    def refutes_order(self, share_kept: float) -> bool:
        """By a likelihood-ratio test, and by enough to matter. Chance gains a half a parameter."""
        n_terms, gap = self.X.shape[1] - 1, self.unordered - self.ordered
        extra = n_terms * (self.n_values - 2)
        gain = self.unordered - self.null - (extra + n_terms) / 2
        is_clear = extra > 0 and 2 * gap > chi2.isf(_LEVEL, extra)
        return bool(is_clear and gap - extra / 2 > (1 - share_kept) * gain)


def _among_few_values(y: np.ndarray, candidates: np.ndarray, is_count: bool) -> Choice:
    """Classes, unless a model that uses the numbers' order or size does as well."""
    test = _OrderTest.of(y, candidates)
    if test.refutes_order(_ORDER_KEEPS):
        return _UNORDERED
    if test.n_values < 3 or test.ordered > _SEPARABLE * test.null:
        return Choice(MULTICLASS)
    if is_count and test.n_values > 3 and y.min() == 0:
        # Schwarz's criterion: a count has a level and a dispersion in place of the thresholds.
        spared = (test.n_values - 3) * np.log(len(y)) / 2
        if _fit(COUNT, test.X, y).log_likelihood + spared > test.ordered:
            return _AS_COUNTS
    if test.X.shape[1] == 1:
        return Choice(MULTICLASS)
    family = ORDINAL if test.n_values <= MAX_CLASSES else REGRESSION
    return Choice(family, reason="the columns follow the order of its numbers")


def _among_many_values(
    y: np.ndarray, candidates: np.ndarray, is_count: bool, is_positive: bool
) -> Choice:
    """A plain number, unless a log link clearly fits better (Box and Cox)."""
    low, high = np.quantile(y, [_TRIMMED, 1 - _TRIMMED], method="nearest")
    kept = (y >= low) & (y <= high)
    y, candidates = y[kept] / (1 if is_count else high), candidates[kept]
    if len(np.unique(y)) < 3:
        return _AS_COUNTS if is_count and low == 0 else Choice(REGRESSION)
    margin = _MARGIN + _MARGIN_PER_ROW * len(y)
    fits = {Choice(REGRESSION): _normal_fit(candidates, y) + margin}
    if is_positive and skew(y) > _LEAST_SKEW:
        fits[_AS_AMOUNTS] = _normal_fit(candidates, np.log(y)) - np.log(y).sum()
    if is_count:
        count = _fit(COUNT, _forward(candidates, np.log1p(y)[:, None]), y)
        # Whole numbers far above 0, such as prices, are seldom counts of anything.
        if not is_positive or count.loss.parameters[-1] * y.mean() < _AMOUNT_LIKE:
            # Those that often come near 0 need no margin.
            fits[_AS_COUNTS] = count.log_likelihood + (margin if low <= 1 else 0)
    return max(fits, key=fits.__getitem__)


def _fit(family: Family, X: np.ndarray, y: np.ndarray) -> GLM:
    # The ridge keeps the fit finite where a column separates the classes.
    return fit_glm(family.loss(y), X, y, ridge=np.append(0, np.full(X.shape[1] - 1, 0.05)))


def _normal_fit(candidates: np.ndarray, y: np.ndarray) -> float:
    """The log likelihood of a linear model on its own best terms."""
    X = _forward(candidates, y[:, None])
    variance = np.var(y - X @ np.linalg.lstsq(X, y)[0]) + 1e-12 * y.var()
    return float(-len(y) / 2 * np.log(2 * np.pi * np.e * variance))


def _candidates(table: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """(rows, terms), standardised: numbers, their normal scores and squares, and common levels."""
    columns = np.random.default_rng(0).permutation(table.shape[1])[:_COLUMNS]
    table = table.iloc[rows, columns]
    is_number = np.array([dtype.kind in "biuf" for dtype in table.dtypes], dtype=bool)
    numbers = table.loc[:, is_number].astype(float).replace([np.inf, -np.inf], np.nan)
    values = numbers.fillna(numbers.median()).fillna(0).to_numpy()
    values = values / (np.abs(values).max(axis=0, initial=0) + 1e-300)
    scores = ndtri(rankdata(values, axis=0) / (len(rows) + 1))
    blocks = [values, scores, scores**2]
    for _, column in table.loc[:, ~is_number].items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        blocks.append(codes[:, None] == np.argsort(-np.bincount(codes))[:MAX_CLASSES])
    terms = np.hstack(blocks)
    terms = terms[:, terms.std(axis=0) > 1e-9]
    return np.asarray((terms - terms.mean(axis=0)) / terms.std(axis=0))


def _forward(candidates: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The constant, and the terms that forward selection finds for (rows, outputs) `targets`."""
    n_rows, n_outputs = targets.shape
    left, rest, chosen = targets - targets.mean(axis=0), candidates.copy(), list[int]()
    dof = max(n_outputs - 1, 1)
    needed = chi2.isf(0.01 / max(candidates.shape[1], 1), dof)
    while len(chosen) < min(_TERMS, candidates.shape[1], n_rows // 10):
        gains = np.square(left.T @ rest).sum(axis=0) / (np.square(rest).sum(axis=0) + 1e-6 * n_rows)
        if not gains.max() * n_rows * dof > needed * np.square(left).sum():
            break
        chosen.append(int(gains.argmax()))
        unit = rest[:, chosen[-1]] / np.linalg.norm(rest[:, chosen[-1]])
        left, rest = left - np.outer(unit, unit @ left), rest - np.outer(unit, unit @ rest)
    return np.column_stack([np.ones(n_rows), candidates[:, chosen]])
