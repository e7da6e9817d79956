"""One regression in the outcome's family: penalised splines, outliers weighed down, and errors
that allow for the study's design."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from benchbed.design import as_ranks
from benchbed.explanation.coding import outlier_cut
from benchbed.explanation.dependence import stretches
from benchbed.explanation.outcome import Outcome
from benchbed.explanation.terms import Basis, Term
from benchbed.outcomes.glm import GLM, fit_glm

#: Of a normal prior on each coefficient. The first keeps a log ratio finite under separation. The
#: second is for a number, in its typical deviations, and only separates exact copies.
_PRIOR_SD, _FLAT_SD = 4.0, 1e4
#: With fewer cases for each slope or level, they are shrunk by as much as the rows suggest.
_CASES_PER_SLOPE, _CASES_PER_LEVEL, _FREE_LEVELS = 2.5, 10, 12
#: A residual is an outlier from this many times their 90% point: 5 deviations of normal noise.
_OUTLIER = 3.0
#: By whether it is a covariate's: how many times its likeliest variance a bend gets. What
#: predicts best would flatten a curve by its standard error, and leave some confounding.
_UNDERSMOOTHING = {False: 5, True: 100}
_ROUNDS, _SMOOTHING_STEPS = 12, 20
#: More clusters than this need no small-sample correction.
_MANY_CLUSTERS = 400
#: The kinds of term that are always penalised.
SMOOTH = ("bend", "trend")


class Test(NamedTuple):
    p_value: float
    #: The chi-square less twice its degrees of freedom, by which tests are ranked.
    gain: float


@dataclass(frozen=True, eq=False)
class Regression:
    basis: Basis
    outcome: Outcome
    #: Each term's columns of `X`, whose first is the constant.
    spans: Mapping[Term, slice]
    X: np.ndarray
    glm: GLM
    #: For each row: 1, or less for an outlier.
    trust: np.ndarray
    #: The estimated prior variance of each penalised term's coefficients, and each column's ridge.
    variances: Mapping[Term, float]
    ridge: np.ndarray
    #: The loss is minus the log likelihood, times this.
    dispersion: float

    @property
    def terms(self) -> list[Term]:
        return list(self.spans)

    @property
    def features(self) -> list[int]:
        return list(dict.fromkeys(t.features[0] for t in self.spans if t.kind == "line"))

    def lines(self, feature: int) -> list[Term]:
        """One for each scope in which the feature is held."""
        return [term for term in self.spans if term[:2] == ("line", (feature,))]

    def scoped(self, term: Term) -> list[Term]:
        """A bend or a step, in each scope of its feature's line."""
        return [term._replace(scope=line.scope) for line in self.lines(term.features[0])]

    @property
    def n_outputs(self) -> int:
        return self.glm.loss.n_outputs

    @cached_property
    def weights(self) -> np.ndarray:
        return np.asarray(self.basis.weights * self.trust)

    @cached_property
    def inverse(self) -> np.ndarray:
        """Of the information. Coefficients run through each output in turn."""
        return inverse_of(self.glm.information)

    def refit(self, terms: Sequence[Term], retune: bool = True) -> "Regression":
        """With other terms, starting from this fit. `retune` revises the smoothing and outliers."""
        return fit(self.basis, self.outcome, terms, self, retune)

    def positions(self, terms: Sequence[Term]) -> np.ndarray:
        """Of their coefficients, among those of all outputs."""
        own = np.r_[tuple(self.spans[term] for term in terms)]
        return np.ravel(self.X.shape[1] * np.arange(self.n_outputs)[:, None] + own)

    def dof(self, term: Term) -> float:
        """Effective degrees of freedom, for one output."""
        at = self.positions([term])
        used = 1 - np.tile(self.ridge, self.n_outputs)[at] * self.inverse[at, at]
        return float(used.sum() / max(self.n_outputs - 1, 1))

    def errors(self, gradients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Standard errors of contrasts (contrasts, coefficients), and degrees of freedom.

        Independent rows get the larger of the model's variance and the sandwich. Clusters get
        the sandwich, with a correction after Bell and McCaffrey's.
        """
        solved = gradients @ self.inverse
        model = self.dispersion * np.sum(solved * gradients, axis=1)
        prior = self.dispersion * solved**2 @ np.tile(self.ridge, self.n_outputs)
        dof = np.full(len(solved), self._dof)
        if self._clusters is None or len(self._unit_scores) > _MANY_CLUSTERS:
            robust = np.sum(solved @ self._meat * solved, axis=1)
        else:
            leverage, dof = self._cluster_leverage(gradients)
            robust = np.sum((self._unit_scores @ solved.T) ** 2 / (1 - leverage), axis=0)
        # Where the prior matters, as under separation, the residuals show too little of the error.
        floor = model if self._clusters is None else np.minimum(model, 4 * prior)
        return np.sqrt(np.maximum(robust + prior, floor).clip(1e-24)), dof

    def wald_test(self, terms: Sequence[Term]) -> Test:
        at = self.positions(terms)
        precision = inverse_of(self.dispersion * self.inverse[np.ix_(at, at)])
        values, rows = self.glm.coefficients.T.ravel()[at], self.inverse[at]
        rank = len(at) // self.n_outputs * max(self.n_outputs - 1, 1)
        inflation = np.sum(precision * (rows @ self._meat @ rows.T)) / max(rank, 1)
        return self._test(values @ precision @ values / max(inflation, self._least_inflation), rank)

    def score_test(self, columns: np.ndarray) -> Test:
        """Of adding `columns`, with Rao and Scott's correction for the design."""
        statistic, inflation, rank = 0.0, 0.0, 0
        for scores, left, weighted, parts in self._beyond(columns):
            sizes, turn = np.linalg.eigh(self.dispersion * weighted.T @ left)
            kept = sizes > 1e-7 * self.dispersion * np.vdot(weighted, columns) + 1e-300
            whiten = turn[:, kept] / np.sqrt(sizes[kept])
            statistic += np.sum((scores @ whiten) ** 2)
            inflation, rank = inflation + np.sum((parts @ whiten) ** 2), rank + kept.sum()
        share = max(self.n_outputs - 1, 1) / self.n_outputs
        statistic *= share / max(inflation / max(rank, 1), self._least_inflation)
        return self._test(float(self._against_noise_left(statistic, rank)), share * rank)

    def p_values(self, columns: np.ndarray) -> np.ndarray:
        """Of adding each of `columns` alone. Bonferroni's correction covers several outputs."""
        largest = np.zeros(columns.shape[1])
        for scores, left, weighted, parts in self._beyond(columns):
            model = self.dispersion * np.sum(weighted * left, axis=0)
            variances = np.maximum(np.sum(parts**2, axis=0), self._least_inflation * model)
            tiny = 1e-7 * self.dispersion * np.sum(weighted * columns, axis=0) + 1e-300
            largest = np.maximum(largest, scores**2 / np.maximum(variances, tiny))
        return np.minimum(
            self.n_outputs * fdtrc(1, self._dof, self._against_noise_left(largest, 1)), 1
        )

    @cached_property
    def working(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weighted residual and precision on the link's scale: (outputs, rows)."""
        slopes, curvatures = self.glm.loss.derivatives(
            self.glm.outputs, self.outcome.y, self.weights
        )
        return np.atleast_2d(-slopes.T * self.weights), np.atleast_2d(curvatures.T * self.weights)

    def _beyond(self, columns: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """For each output: the columns' scores, what `X` leaves of them, their weighted values,
        and each independent unit's centred part of the scores."""
        for residuals, precisions, solver in zip(*self.working, self._solvers, strict=True):
            weighted = precisions[:, None] * columns
            left = columns - self.X @ (solver @ (self.X.T @ weighted))
            parts = self._by_unit(residuals[:, None] * left)
            parts = (parts - parts.mean(axis=0)) * np.sqrt(len(parts) / max(len(parts) - 1, 1))
            yield residuals @ columns, left, weighted, parts

    def _against_noise_left(self, statistic: np.ndarray | float, rank: int) -> np.ndarray | float:
        """A score statistic counts the new columns' own effect as noise. This makes it an F's."""
        if not self.outcome.is_number or self._clusters is not None:
            return statistic
        return statistic * max(self._dof - rank, 1) / np.maximum(self._dof - statistic, 1)

    def _test(self, statistic: float, rank: float) -> Test:
        if not rank:
            return Test(1.0, 0.0)
        return Test(float(fdtrc(rank, self._dof, statistic / rank)), statistic - 2 * rank)

    @property
    def _least_inflation(self) -> float:
        """A contrast within groups can be more precise than the model thinks."""
        return 1.0 if self.basis.groups is None else 0.05

    @cached_property
    def _clusters(self) -> np.ndarray | None:
        design = self.basis.data.design
        clusters = design.clusters
        if design.groups is None and design.order is not None:
            clusters = stretches(design, self.working[0])
        return None if clusters is None or not np.ptp(clusters) else as_ranks(clusters)

    def _by_unit(self, per_row: np.ndarray) -> np.ndarray:
        if self._clusters is None:
            return per_row
        order, starts = self._runs
        return np.asarray(np.add.reduceat(per_row[order], starts))

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows by cluster, and where each cluster starts among them."""
        assert self._clusters is not None
        sizes = np.bincount(self._clusters)
        return np.argsort(self._clusters, kind="stable"), sizes.cumsum() - sizes

    @cached_property
    def _dof(self) -> float:
        if self._clusters is not None:
            return float(self._clusters.max())
        if not self.outcome.is_number and not np.ptp(self.weights):
            return 1e7
        rows = self.basis.data.design.effective_rows(len(self.X))
        return max(rows * (1 - float(self._row_leverage.mean())), 1.0)

    @cached_property
    def _solvers(self) -> list[np.ndarray]:
        return [self._solver(precisions) for precisions in self.working[1]]

    def _solver(self, precisions: np.ndarray) -> np.ndarray:
        return inverse_of((self.X.T * precisions) @ self.X + np.diag(self.ridge))

    @cached_property
    def _row_leverage(self) -> np.ndarray:
        precisions = self.working[1].mean(axis=0)
        return np.asarray(precisions * np.sum(self.X @ self._solver(precisions) * self.X, axis=1))

    @cached_property
    def _unit_scores(self) -> np.ndarray:
        if self._clusters is not None:
            return self._by_unit(self.glm.scores)
        # HC2, and HC3 under uneven weights, where a few rows hold much of the variance.
        power = 1.0 if np.ptp(self.basis.weights) else 0.5
        return np.asarray(self.glm.scores / (1 - self._row_leverage.clip(0, 0.9)[:, None]) ** power)

    @cached_property
    def _meat(self) -> np.ndarray:
        return np.asarray(self._unit_scores.T @ self._unit_scores)

    @cached_property
    def _cluster_information(self) -> np.ndarray:
        """(clusters, columns, columns), in a linear model with the outputs' mean precisions."""
        order, starts = self._runs
        rooted = (self.X * np.sqrt(self.working[1].mean(axis=0))[:, None])[order]
        blocks = np.split(rooted, starts[1:])
        return np.array([block.T @ block for block in blocks])

    def _cluster_leverage(self, gradients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of each cluster's variance that its residuals hide (clusters, contrasts), and
        the effective number of clusters less that share."""
        information = self._cluster_information
        solver = inverse_of(information.sum(axis=0) + np.diag(self.ridge))
        solved = solver @ gradients.reshape(-1, len(solver)).T
        pulls = information @ solved
        variance, hidden = (
            np.sum(pulls * each, axis=1).reshape(len(pulls), len(gradients), -1).sum(axis=2)
            for each in (solved, solver @ pulls)
        )
        leverage = (hidden / (variance + 1e-300)).clip(0, 0.9)
        shares = variance / (variance.sum(axis=0) + 1e-300)
        dof = np.sum(shares * (1 - leverage), axis=0) / (np.sum(shares**2, axis=0) + 1e-300)
        return leverage, dof.clip(1, self._dof)


def inverse_of(information: np.ndarray) -> np.ndarray:
    """Also where a perfect fit makes the ridge vanish beside it."""
    return np.linalg.inv(information + 1e-12 * np.diag(information.diagonal()))


def fit(
    basis: Basis,
    outcome: Outcome,
    terms: Sequence[Term],
    start: Regression | None = None,
    retune: bool = True,
) -> Regression:
    blocks = [np.ones((len(outcome.y), 1)), *map(basis.columns, terms)]
    X, ends = np.hstack(blocks), np.cumsum([block.shape[1] for block in blocks]).tolist()
    spans = {term: slice(a, b) for term, a, b in zip(terms, ends, ends[1:], strict=False)}
    pools = _pools(basis, spans)
    variances = {term: 0.1 for pool in pools for term in pool}
    trust, dispersion, loss, coefficients = np.ones(len(X)), 1.0, outcome.loss, None
    if start is not None:
        variances |= {term: start.variances[term] for term in variances if term in start.variances}
        dispersion = start.dispersion
        if start.basis is basis:
            trust, loss, coefficients = start.trust, start.glm.loss, _projected(start, spans, X)
    for rounds_left in range(_ROUNDS if retune else 0, -1, -1):
        ridge = _ridge(outcome, spans, variances, dispersion, X.shape[1])
        weights = basis.weights * trust
        glm = fit_glm(loss, X, outcome.y, weights, outcome.offset, ridge, coefficients)
        loss, coefficients, before = glm.loss, glm.coefficients, dispersion
        if outcome.is_number:
            dispersion = _dispersion(glm, outcome.y, weights, ridge)
        fitted = Regression(basis, outcome, spans, X, glm, trust, variances, ridge, dispersion)
        if not rounds_left:
            break
        if outcome.is_number:
            trust = _trust(glm, outcome.y)
        # Smoothing waits for the outliers, which would inflate the noise that it is judged by.
        if (settled := np.abs(trust - fitted.trust).max() < 0.02) or rounds_left < _ROUNDS // 2:
            variances = _smoothed(fitted, pools)
        after = _ridge(outcome, spans, variances, dispersion, X.shape[1])
        own = glm.information.diagonal()[: len(ridge)]
        if settled and (np.abs(after - ridge) < 0.1 * own).all() and before < 1.5 * dispersion:
            break
    return fitted


def _projected(start: Regression, spans: Mapping[Term, slice], X: np.ndarray) -> np.ndarray:
    """Coefficients for `X`: those of `start`, or where terms were dropped the closest to them."""
    if start.spans.keys() <= spans.keys():
        coefficients = np.zeros((X.shape[1], start.n_outputs))
        coefficients[0] = start.glm.coefficients[0]
        for term, span in start.spans.items():
            coefficients[spans[term]] = start.glm.coefficients[span]
        return coefficients
    gram = X.T @ X + 1e-3 * len(X) * np.diag(np.arange(X.shape[1]) > 0)
    return np.linalg.solve(gram, X.T @ start.X @ start.glm.coefficients)


def _pools(basis: Basis, spans: Mapping[Term, slice]) -> list[list[Term]]:
    """The penalised terms, in lists that share a prior variance."""
    most_levels = max(_FREE_LEVELS, basis.cases / _CASES_PER_LEVEL)
    widths = {term: span.stop - span.start for term, span in spans.items()}
    own = [t for t, width in widths.items() if t.kind in SMOOTH or width > most_levels]
    free = [term for term in spans if term not in own]
    if _CASES_PER_SLOPE * sum(widths[term] for term in free) <= basis.cases:
        return [[term] for term in own]
    shrunk = [term for term in free if not basis.data.adjusted[list(term.features)].all()]
    return [[term] for term in own] + ([shrunk] if len(shrunk) > 4 else [])


def _ridge(
    outcome: Outcome,
    spans: Mapping[Term, slice],
    variances: Mapping[Term, float],
    dispersion: float,
    width: int,
) -> np.ndarray:
    widest = _FLAT_SD if outcome.task.measure == "difference" else _PRIOR_SD
    prior = np.full(width, widest**2)
    for term, variance in variances.items():
        prior[spans[term]] = variance
    # Some families leave the constant open, and its ridge makes the information invertible.
    return np.r_[1e-5, np.maximum(dispersion / prior[1:], 1e-7)]


def _dispersion(glm: GLM, y: np.ndarray, weights: np.ndarray, ridge: np.ndarray) -> float:
    slopes, curvatures = glm.loss.derivatives(glm.outputs, y, weights)
    dof = len(ridge) - ridge @ inverse_of(glm.information).diagonal()
    pearson = (weights @ slopes**2) / (weights @ curvatures)
    return max(float(pearson * len(y) / max(len(y) - dof, 0.5)), 1e-10)


def _trust(glm: GLM, y: np.ndarray) -> np.ndarray:
    sizes = np.sqrt(glm.loss.per_row(glm.outputs, y).clip(0))
    cut = max(outlier_cut(sizes * np.sign(glm.loss.derivatives(glm.outputs, y)[0]), _OUTLIER), 1e-4)
    return np.asarray(np.maximum(sizes / cut, 1) ** -4.0)


def _smoothed(fitted: Regression, pools: Sequence[Sequence[Term]]) -> dict[Term, float]:
    """Prior variances of highest restricted likelihood, by Fellner and Schall's update."""
    variances, glm, scale = dict(fitted.variances), fitted.glm, fitted.dispersion
    ridge = np.tile(fitted.ridge, fitted.n_outputs)
    information = glm.information - np.diag(ridge)
    pull = glm.information @ glm.coefficients.T.ravel()
    # At least this much, or a bend that the rows barely show would be taken as known to be 0.
    least = 0.25 * scale / (fitted.working[1].sum(axis=1).mean() + 1e-9)
    most = (_FLAT_SD if fitted.outcome.task.measure == "difference" else _PRIOR_SD) ** 2
    places = [fitted.positions(pool) for pool in pools]
    for _ in range(_SMOOTHING_STEPS if pools else 0):
        inverse, before = inverse_of(information + np.diag(ridge)), ridge.copy()
        coefficients = inverse @ pull
        for pool, at in zip(pools, places, strict=True):
            dof = max(np.sum(1 - ridge[at] * inverse[at, at]), 1e-9)
            variance = float(min(max(coefficients[at] @ coefficients[at] / dof, least), most))
            variances |= dict.fromkeys(pool, variance)
            ridge[at] = max(scale / variance, 1e-7)
        if np.abs(np.log(ridge / before)).max() < 0.05:
            break
    for term in (term for term in variances if term.kind == "bend"):
        variances[term] *= _UNDERSMOOTHING[bool(fitted.basis.data.adjusted[term.features[0]])]
    return variances
