"""Sparse regression by generalised least squares, and the evidence that its errors are dependent.

Columns that follow the groups, or drift in time, would absorb dependent errors in an ordinary
fit. So the terms are selected once for each model of the errors, and the two fits are compared.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple, Protocol

import numpy as np
from scipy.signal import lfilter
from scipy.sparse import csr_array

from benchbed.scaling import binary_unit

#: A linear map of (rows, any).
Filter = Callable[[np.ndarray], np.ndarray]

#: The most columns that get curves, the most that get products, and the most terms of a fit.
_CURVED, _PAIRED, _TERMS = 40, 8, 30
#: Errors with less of the target's variance are the fit's own smooth error, and not noise.
_NOISELESS = 0.002


class Errors(NamedTuple):
    """A fitted model of the errors."""

    whiten: Filter
    log_determinant: float = 0.0
    #: Of two rows of a group, or of two rows in succession.
    correlation: float = 0.0


class ErrorModel(Protocol):
    def fit(self, residuals: np.ndarray) -> Errors: ...


class Independent:
    def fit(self, residuals: np.ndarray) -> Errors:
        return Errors(np.asarray)


class Exchangeable:
    """A random effect for each group. `codes` run from 0, with no gaps."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes, self.sizes = codes, np.bincount(codes)
        self._members = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))

    def means(self, values: np.ndarray) -> np.ndarray:
        """(groups, any) of (rows, any)."""
        return np.asarray(self._members @ values / self.sizes[:, None])

    def demeaned(self, values: np.ndarray, share: np.ndarray | float = 1.0) -> np.ndarray:
        return np.asarray(values - (share * self.means(values))[self.codes])

    def fit(self, residuals: np.ndarray) -> Errors:
        ratios = np.geomspace(0.01, 100, 25)
        inflation = 1 + np.outer(ratios, self.sizes)
        means, precisions = self.means(residuals[:, None])[:, 0], self.sizes / inflation
        between = precisions @ means**2 - (precisions @ means) ** 2 / precisions.sum(axis=1)
        within = np.sum((residuals - means[self.codes]) ** 2)
        determinants = np.log(inflation).sum(axis=1)
        best = np.argmin(len(residuals) * np.log(within + between + 1e-12) + determinants)
        whiten = partial(self.demeaned, share=1 - inflation[best, :, None] ** -0.5)
        return Errors(whiten, determinants[best], ratios[best] / (1 + ratios[best]))


class Serial:
    """An autoregression plus noise, which is ARMA(1, 1), along the rows."""

    def fit(self, residuals: np.ndarray) -> Errors:
        models = [
            self._errors(ar, ma)
            for ar in (0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.995)
            for ma in (0, 0.3, 0.6, 0.8, 0.9, 0.96)
            if ma < ar
        ]
        return min(models, key=lambda errors: _deviance(residuals, errors))

    @staticmethod
    def _errors(ar: float, ma: float) -> Errors:
        variance = 1 + (ar - ma) ** 2 / (1 - ar**2)

        def whiten(values: np.ndarray) -> np.ndarray:
            innovations = np.asarray(lfilter([1, -ar], [1, -ma], values, axis=0))
            innovations[0] /= np.sqrt(variance)
            return innovations

        return Errors(whiten, np.log(variance), ar - ma / variance)


class SparseFit(NamedTuple):
    residuals: np.ndarray
    errors: Errors
    #: The deviance, plus a penalty for each term as in the extended BIC.
    criterion: float
    #: Those that have a term of their own.
    columns: list[int]
    #: At every row, before the filters.
    fitted: np.ndarray


class Evidence(NamedTuple):
    #: Twice the log likelihood ratio against independent errors, after the terms' penalties.
    gain: float = 0.0
    correlation: float = 0.0
    #: The same with the terms held fixed, so that no column may stand in for the dependence.
    direct_gain: float = 0.0


@dataclass(frozen=True, eq=False)
class Regression:
    #: (rows, columns) and (rows, outputs), each with mean 0 and a variance of about 1.
    columns: np.ndarray
    targets: np.ndarray
    #: They remove from each function, in turn, what is already allowed for.
    filters: Sequence[Filter] = ()

    def given(self, known: Filter) -> "Regression":
        return replace(self, filters=[*self.filters, known])

    def filtered(self, values: np.ndarray) -> np.ndarray:
        for each in self.filters:
            values = each(values)
        return values

    def output(self, model: ErrorModel) -> int:
        """The one that looks most dependent by itself."""
        if self.targets.shape[1] == 1:
            return 0
        targets, plain = self.filtered(self.targets).T, Errors(np.asarray)
        return int(np.argmax([_deviance(t, plain) - _deviance(t, model.fit(t)) for t in targets]))

    def evidence(self, model: ErrorModel) -> Evidence:
        output = self.output(model)
        residuals, errors, criterion, *_ = self.fit(model, output)
        left, whole = errors.whiten(np.column_stack([residuals, self.targets[:, output]])).var(0)
        if max(residuals.var(), left / (whole + 1e-12)) < _NOISELESS:
            return Evidence()
        gain = self.fit(Independent(), output).criterion - criterion
        direct = _deviance(residuals, Errors(np.asarray)) - _deviance(residuals, errors)
        return Evidence(float(gain), float(errors.correlation), direct)

    def fit(self, model: ErrorModel, output: int = 0) -> SparseFit:
        """Lines and broken lines first. Then products and curves, of the whole fit too."""
        target = self.filtered(self.targets[:, [output]])[:, 0]
        errors, curved = model.fit(target), np.arange(self.columns.shape[1])
        if len(curved) > _CURVED:
            white, goal = (self._whitened(each, errors) for each in (self.columns, self.targets))
            curved = np.argsort(-np.abs(goal[:, output] @ white))[:_CURVED]
        columns = self.columns[:, curved]
        terms = np.hstack([columns, columns**2, *_hinges(columns)])
        penalty = 2 * np.log(4 * self.columns.shape[1] + 20) + 2
        n_plain = terms.shape[1]
        for stage in range(3):
            white = self._whitened(terms, errors)
            goal = self._whitened(self.targets[:, [output]], errors)[:, 0]
            count = min(_TERMS, len(goal) // 5)
            chosen = forward_selection(white, goal, count, -np.expm1(-penalty / len(goal)))
            design = np.column_stack([np.ones(len(goal)), self.filtered(terms[:, chosen])])
            weights = np.linalg.lstsq(errors.whiten(design), errors.whiten(target[:, None]))[0][
                :, 0
            ]
            residuals = target - design @ weights
            errors = model.fit(residuals)
            used = [*dict.fromkeys(term % len(curved) for term in chosen if term < n_plain)]
            if stage == 0:
                first = [*dict.fromkeys([*used, *range(len(curved))])][:_PAIRED]
                bent = np.column_stack([columns[:, first], terms[:, chosen] @ weights[1:]])
                pairs = (one * other for one, other in combinations(bent.T[:-1], 2))
                terms = np.column_stack([terms, *pairs, *_curves(bent)])
        criterion = _deviance(residuals, errors) + penalty * len(chosen)
        fitted = weights[0] + terms[:, chosen] @ weights[1:]
        return SparseFit(residuals, errors, criterion, curved[used].tolist(), fitted)

    def _whitened(self, values: np.ndarray, errors: Errors) -> np.ndarray:
        """Of length 1 or 0, and orthogonal to the constant."""
        white = _beyond_constant(self.filtered(values), errors)
        lengths = np.sqrt(np.einsum("ij,ij->j", white, white))
        return np.asarray(white / np.where(lengths > 1e-6, lengths, np.inf))


def _hinges(columns: np.ndarray) -> list[np.ndarray]:
    return [np.maximum(columns, knot) for knot in (-0.8, 0, 0.8)]


def _curves(columns: np.ndarray) -> Iterator[np.ndarray]:
    """Waves and steps. Few of them fit most curves, which suits a greedy search."""
    for frequency in 1, 2, 3:
        yield from (np.sin(frequency * columns), np.cos(frequency * columns))
    yield from (
        columns > cut
        for cut in np.sort(columns, axis=0)[len(columns) // 10 :: len(columns) // 5 + 1]
    )


def _beyond_constant(values: np.ndarray, errors: Errors) -> np.ndarray:
    white = errors.whiten(np.column_stack([np.ones(len(values)), values]))
    constant, white = white[:, :1], white[:, 1:]
    return np.asarray(white - constant * (constant.T @ white / (constant.T @ constant)))


def _deviance(residuals: np.ndarray, errors: Errors) -> float:
    white = _beyond_constant(residuals[:, None], errors)
    return float(len(white) * np.log(np.sum(white**2) + 1e-12) + errors.log_determinant)


def standardised(values: np.ndarray) -> np.ndarray:
    """Columns of length 1 or 0 about their mean, where a missing cell is put."""
    known = ~np.isnan(values)
    scaled = np.nan_to_num(values)
    scaled /= binary_unit(scaled)
    scaled -= known * scaled.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.asarray(scaled / np.maximum(np.linalg.norm(scaled, axis=0), 1e-12))


def winsorised(values: np.ndarray, limit: float = 3) -> np.ndarray:
    """Columns of variance 1 or 0. Clipping twice also tames cells that inflate the variance."""
    scaled = standardised(values)
    for _ in range(2):
        scaled = standardised(np.clip(scaled * np.sqrt(len(values)), -limit, limit))
    return np.asarray(scaled * np.sqrt(len(values)))


def forward_selection(
    columns: np.ndarray, target: np.ndarray, count: int, least_share: float = 0
) -> list[int]:
    """Of columns of length 1 or 0. Each next adds most, and at least that share of what is left."""
    chosen: list[int] = []
    basis = np.empty((0, len(target)))
    unexplained, products, left = np.ones(columns.shape[1]), target @ columns, target @ target
    for _ in range(min(count, columns.shape[1])):
        gains = products**2 / np.where(unexplained > 1e-9, unexplained, np.inf)
        if gains.max() <= least_share * max(left, 1e-12):
            break
        chosen.append(best := int(gains.argmax()))
        direction = columns[:, best] - (basis @ columns[:, best]) @ basis
        direction /= np.linalg.norm(direction)
        basis, overlaps = np.vstack([basis, direction]), direction @ columns
        unexplained -= overlaps**2
        products -= (direction @ target) * overlaps
        left -= (direction @ target) ** 2
    return chosen
