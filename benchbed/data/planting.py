"""Planting a known outcome on a table's columns."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from benchbed.data.dataset import Roles
from benchbed.data.teachers import TEACHERS, Teacher, best_first
from benchbed.errors import UserError, unknown
from benchbed.outcomes import Family
from benchbed.tasks import BINARY, TASKS

SHAPES = ("linear", "curved", "step", "product", "mixed")
#: The shape of a model of the table's own target.
LEARNED = "learned"
#: The share of the variance that the true columns explain, unless it is given or learned.
SIGNAL = 0.7
_FAMILIES = {**TASKS, "classification": BINARY}
#: A true column differs from its commonest value in this share of the rows, or more.
MIN_VARIED_SHARE = 0.05
#: A text column with more levels is closer to an identifier than to a cause.
MAX_LEVELS = 20

#: Of a column with mean about 0 and variance about 1.
_CURVES: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    np.square,
    np.abs,
    lambda z: np.sin(2 * z),
    lambda z: np.tanh(2 * z),
    lambda z: np.exp(-(z**2)),
    lambda z: np.maximum(z, 0),
)


@dataclass(frozen=True)
class Planting:
    """What to plant. docs/datasets.md describes the fields."""

    shape: str = "mixed"
    n_true: int | None = None
    signal: float | None = None
    task: str | None = None
    censoring: float | None = None
    teacher: str | None = None

    @property
    def family(self) -> Family:
        return _FAMILIES[self.task or "regression"]

    def __post_init__(self) -> None:
        if self.shape not in (*SHAPES, LEARNED):
            raise unknown("dataset.shape", self.shape, (*SHAPES, LEARNED))
        if self.teacher not in (None, *TEACHERS):
            raise unknown("dataset.teacher", self.teacher, TEACHERS)
        if self.teacher is not None and self.shape != LEARNED:
            raise UserError("dataset.teacher is for a learned outcome. Add dataset.shape=learned.")
        if self.task not in (None, *_FAMILIES):
            raise unknown("dataset.task", self.task, _FAMILIES)
        count: object = 0 if self.n_true is None else self.n_true
        if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 0:
            raise UserError(f"dataset.n_true must be a whole number of at least 0, not {count!r}.")
        signal: object = SIGNAL if self.signal is None else self.signal
        if isinstance(signal, bool) or not isinstance(signal, Real) or not 0 <= float(signal) <= 1:
            raise UserError(
                f"dataset.signal is a share of the variance, from 0 to 1, not {signal!r}."
            )
        if self.censoring is not None and not self.family.is_censored:
            raise UserError("dataset.censoring is for censored times. Add dataset.task=survival.")
        share: object = self.censoring or 0
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) < 1:
            raise UserError(
                f"dataset.censoring is a share of the rows, from 0 to below 1, not {share!r}."
            )


class Planted(NamedTuple):
    y: np.ndarray
    roles: Roles
    #: Of a learned outcome, the share of its variance that each true column explains.
    shares: dict[str, float]


def plant(
    frame: pd.DataFrame,
    rng: np.random.Generator,
    settings: Planting,
    target: np.ndarray | None = None,
) -> tuple[np.ndarray, Roles]:
    """An outcome for each row of `frame`, and the columns that it depends on.

    With one generator state, all shapes, strengths and tasks have the same true columns and noise.
    A learned shape, which has its own, needs the table's `target` as `lesson` gives it.
    """
    return plant_with_shares(frame, rng, settings, target)[:2]


def plant_with_shares(
    frame: pd.DataFrame,
    rng: np.random.Generator,
    settings: Planting,
    target: np.ndarray | None = None,
) -> Planted:
    noise = rng.normal(size=len(frame))
    values, is_text = _as_numbers(frame)
    signal = SIGNAL if settings.signal is None else settings.signal
    options = {} if settings.censoring is None else {"censoring": settings.censoring}
    if signal == 0 or settings.n_true == 0:
        y = settings.family.plant(np.zeros(len(frame)), 0.0, noise, rng, **options)
        return Planted(y, Roles([]), {})
    names, shares = list(map(str, frame.columns)), {}
    if settings.shape == LEARNED:
        teacher, copies = _teach(values, is_text, target, rng, settings)
        shares = {names[j]: float(share) for j, share in zip(copies, teacher.shares, strict=True)}
        copies = {j: same for j, same in copies.items() if shares[names[j]] > 0}
        effect = _standard(teacher.signal())
    else:
        order, usual = rng.permutation(values.shape[1]), 3 if len(values) < 150 else 5
        copies = _choose(values, is_text, order, settings.n_true, usual)
        columns = [
            _level_effects(values[:, j], rng) if is_text[j] else values[:, j] for j in copies
        ]
        effect = _effect([_standard(column) for column in columns], settings.shape, rng)
    roles = Roles(
        [names[j] for j in sorted(copies)],
        {names[copy]: names[j] for j, same in copies.items() for copy in same},
    )
    if settings.shape == LEARNED and settings.signal is None and settings.task is None:
        return Planted(teacher.outcome(rng), roles, shares)
    return Planted(settings.family.plant(effect, signal, noise, rng, **options), roles, shares)


def lesson(y: np.ndarray, family: Family) -> np.ndarray:
    """A target as a teacher takes it: codes of classes, or else standardised numbers."""
    if family.has_classes:
        return np.unique(y, return_inverse=True)[1]
    if family.is_censored:
        # Close to the log-rank score: the event, less the hazard so far.
        y = y["event"] + y["event"].mean() * np.log1p(-rankdata(y["time"]) / (len(y) + 1))
    return _standard(y.astype(float))


def _teach(
    values: np.ndarray,
    is_text: np.ndarray,
    target: np.ndarray | None,
    rng: np.random.Generator,
    settings: Planting,
) -> tuple[Teacher, dict[int, list[int]]]:
    """A model of `target` on some of its best predictors, and those as `_choose` gives them."""
    if target is None:
        raise UserError("A learned outcome is a model of the real one. Name it in dataset.target.")
    if not np.ptp(target):
        raise UserError("The target has one value in these rows. Raise dataset.max_rows.")
    usual = int(np.clip(values.shape[1] // 2, 1, 6))
    order = best_first(_standard(values), target, settings.n_true or usual, rng)
    copies = _choose(values, is_text, order, settings.n_true, usual)
    columns = [
        _standard(pd.get_dummies(values[:, j]).to_numpy(float) if is_text[j] else values[:, [j]])
        for j in copies
    ]
    kind = settings.teacher or str(rng.choice([*TEACHERS]))
    return Teacher.fit(kind, columns, target, rng), copies


def _as_numbers(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Text becomes codes, with missing as a level. A missing number becomes its column's median."""
    is_text = np.array([dtype.kind not in "biuf" for dtype in frame.dtypes])
    values = np.empty(frame.shape)
    values[:, ~is_text] = frame.loc[:, ~is_text].to_numpy(float, na_value=np.nan)
    for j in np.flatnonzero(is_text):
        values[:, j] = pd.factorize(frame.iloc[:, j], use_na_sentinel=False)[0]
    known = np.isfinite(values)
    for j in np.flatnonzero(~known.all(axis=0)):
        values[~known[:, j], j] = np.median(values[known[:, j], j]) if known[:, j].any() else 0.0
    return values, is_text


def _choose(
    values: np.ndarray, is_text: np.ndarray, order: np.ndarray, n_true: int | None, usual: int
) -> dict[int, list[int]]:
    """The first fit columns of `order`, each with those that differ from it only in their unit."""
    wanted = n_true or usual
    standard = _standard(values)
    chosen: dict[int, list[int]] = {}
    taken: set[int] = set()
    for j in order.tolist():
        counts = np.unique(values[:, j], return_counts=True)[1]
        varies = counts.max() <= (1 - MIN_VARIED_SHARE) * len(values)
        if j in taken or not varies or (is_text[j] and len(counts) > MAX_LEVELS):
            continue
        same = np.flatnonzero(np.abs(standard[:, j] @ standard) > (1 - 1e-12) * len(values))
        taken.update(same.tolist())
        chosen[j] = [copy for copy in same.tolist() if copy != j]
        if len(chosen) == wanted:
            return chosen
    if chosen and n_true is None:
        return chosen
    remedy = f"Set dataset.n_true to {len(chosen)} or less." if chosen else "Choose another table."
    raise UserError(
        f"Only {len(chosen)} different column(s) can carry an effect, not {wanted}. A column "
        f"must differ from its commonest value in {MIN_VARIED_SHARE:.0%} of the rows, and text "
        f"may have at most {MAX_LEVELS} levels. {remedy}"
    )


def _level_effects(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(size=int(codes.max()) + 1)[codes.astype(int)]


def _effect(columns: list[np.ndarray], shape: str, rng: np.random.Generator) -> np.ndarray:
    """A sum of terms of random sign and similar size, with variance 1."""
    shapes = rng.permutation(SHAPES[:-1]).tolist() if shape == "mixed" else [shape]
    terms: list[np.ndarray] = []
    while columns:
        column, kind = columns.pop(), shapes[len(terms) % len(shapes)]
        if kind == "curved":
            curve = _CURVES[rng.integers(len(_CURVES))]
            term = curve(_bounded(column, rng) - rng.uniform(-0.5, 0.5))
        elif kind == "step":
            term = _step(column, rng)
        elif kind == "product" and columns:
            term = _bounded(column, rng) * _bounded(columns.pop(), rng)
        else:
            term = column
        # A curve can be flat over all the values of a column that has few.
        terms.append(_standard(term if np.ptp(term) > 1e-9 else column))
    weights = rng.choice([-1, 1], len(terms)) * rng.uniform(0.7, 1.3, len(terms))
    return _standard(weights @ np.array(terms))


def _bounded(column: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Its ranks or its clipped values, so that a few far rows do not hold a whole effect."""
    return _standard(rankdata(column) if rng.random() < 0.5 else np.clip(column, -3, 3))


def _step(column: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whether a value lies above a cut near a random quantile, which leaves rows on both sides."""
    levels, counts = np.unique(column, return_counts=True)
    below = np.cumsum(counts[:-1]) / len(column)
    return (column > levels[np.abs(below - rng.uniform(0.25, 0.75)).argmin()]).astype(float)


def _standard(values: np.ndarray) -> np.ndarray:
    """Mean 0 and variance 1 in each column, whatever its magnitude. A constant becomes 0."""
    span = np.ptp(values, axis=0)
    unit = (values - values.min(axis=0)) / np.where(span > 0, span, 1)
    return (unit - unit.mean(axis=0)) / np.where(span > 0, unit.std(axis=0), 1)
