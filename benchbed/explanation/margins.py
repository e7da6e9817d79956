"""What the regression expects when chosen features are set in every row (standardisation)."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, chdtri, expit, logit, softmax, stdtr, stdtrit

from benchbed.design import cluster_sums
from benchbed.explanation.fitting import Regression
from benchbed.explanation.terms import Setting
from benchbed.outcomes.glm import fit_glm
from benchbed.results.explanation import COVERAGE, Scope

#: Averages are over evenly spaced rows, as many as this many operations allow, within these ends.
_WORK, _LEAST_ROWS, _MOST_ROWS = 2e7, 1000, 20_000
_FURTHEST_LOG_RATIO = 8.0


class Linear(NamedTuple):
    """Quantities on the link's scale (..., outputs), and their gradients by the coefficients."""

    values: np.ndarray
    gradients: np.ndarray
    #: Of each, beyond what the coefficients give.
    variances: np.ndarray

    def __sub__(self, other: "Linear") -> "Linear":
        values, gradients = self.values - other.values, self.gradients - other.gradients
        return Linear(values, gradients, self.variances + other.variances)

    def at(self, index: Any) -> "Linear":
        return Linear(*(each[index] for each in self))


class Intervals(NamedTuple):
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_values: np.ndarray


class Margins:
    """Links are multiplied by `scale`, which takes them from the population to one group."""

    def __init__(self, regression: Regression, scale: float = 1.0) -> None:
        self.regression, self._outcome = regression, regression.outcome
        count = _WORK / regression.n_outputs**2 / regression.X.shape[1]
        stride = 1 + len(regression.X) // int(np.clip(count, _LEAST_ROWS, _MOST_ROWS) + 1)
        self._rows = slice(None, None, stride)
        self._X, weights = regression.X[self._rows], regression.weights[self._rows]
        self._weights = weights / weights.sum()
        offset = self._outcome.offset
        exposed = weights if offset is None else weights * np.exp(offset[self._rows])
        self._exposed = exposed / exposed.sum()
        self._coefficients, self._scale = regression.glm.coefficients, scale

    def link(self, setting: Setting, scope: Scope = "overall") -> Linear:
        """Against the rows as they are. The `scope` between sets the features in whole groups.

        Of several classes it is each one's log odds against the rest, from their mean chances.
        """
        if self.regression.n_outputs > 1:
            return self._log_odds(self._design(setting, scope)) - self._observed_log_odds
        gradient = np.zeros(self._X.shape[1])
        for span, columns in self._changes(setting, scope):
            gradient[span] = self._weights @ (columns - self._X[:, span])
        gradient *= self._scale
        return Linear(gradient @ self._coefficients, gradient[None], np.zeros(1))

    def links(self, settings: list[Setting], scope: Scope = "overall") -> Linear:
        each = [self.link(setting, scope) for setting in settings]
        return Linear(*map(np.array, zip(*each, strict=True)))

    def intervals(self, contrasts: Linear) -> Intervals:
        values = contrasts.values
        errors, dof = self.regression.errors(contrasts.gradients.reshape(values.size, -1))
        errors, dof = (
            np.sqrt(errors.reshape(values.shape) ** 2 + contrasts.variances),
            dof.reshape(values.shape),
        )
        half = stdtrit(dof, (1 + COVERAGE) / 2) * errors
        return Intervals(
            values, values - half, values + half, 2 * stdtr(dof, -abs(values) / errors)
        )

    def profiled(self, contrast: Linear) -> Intervals:
        """For one contrast under separation, where Wald's interval and test are far too weak.

        The p-value and the end nearer to 0 are those of the likelihood ratio, if it applies.
        """
        wald, regression = self.intervals(contrast), self.regression
        design, glm, outcome = regression.basis.data.design, regression.glm, self._outcome
        if regression.n_outputs > 1 or design.clusters is not None or design.weights is not None:
            return wald
        gradient, estimate = contrast.gradients.ravel(), contrast.values.item()
        along = regression.X @ gradient / (gradient @ gradient)
        X = regression.X - np.outer(along, gradient)

        def statistic(value: float) -> float:
            offset = value * along + (0 if outcome.offset is None else outcome.offset)
            held = fit_glm(glm.loss, X, outcome.y, regression.weights, offset, regression.ridge)
            return max(2 * (glm.log_likelihood - held.log_likelihood), 0.0)

        needed, far = chdtri(1, 1 - COVERAGE), -np.sign(estimate) * _FURTHEST_LOG_RATIO
        if not statistic(estimate) < needed < statistic(far):
            return wald
        end = brentq(lambda value: statistic(value) - needed, estimate, far, xtol=1e-6)
        ends = (wald.low.item(), end) if estimate < 0 else (end, wald.high.item())
        found = estimate, *ends, chdtrc(1, statistic(0))
        return Intervals(*(np.full(contrast.values.shape, each) for each in found))

    def means(self, setting: Setting, scope: Scope = "overall") -> np.ndarray:
        """(outputs,)."""
        means = self._mean_of(self._design(setting, scope) @ self._coefficients)
        return means * self._scale if self._outcome.task.is_censored else means

    @cached_property
    def overall(self) -> np.ndarray:
        return self.means({})

    def shifted(self, links: np.ndarray, feature: int | None, scope: Scope) -> np.ndarray:
        """The means (points, outputs) at these links of a feature. They rise with the links.

        With no feature, the links are added to each row as it is.
        """
        if self.regression.n_outputs > 1:
            return np.asarray(expit(links + self._observed_log_odds.values))
        if not self._outcome.task.is_censored:  # Chances are those of the whole population.
            links = links / self._scale
        spans = self.regression.spans
        own = [spans[t] for t in spans if t.features == (feature,) and t.scope == scope]
        part = self._X[:, np.r_[0, *own]] @ self._coefficients[np.r_[0, *own]]
        rest = self._X @ self._coefficients - (part - self._weights @ part)
        return np.array([self._mean_of(rest + link) for link in links])

    @cached_property
    def fitted_span(self) -> float:
        """How far apart the rows' own predictions lie, on the link's scale."""
        return self._scale * float(np.ptp(self._X @ self._coefficients, axis=0).max())

    @cached_property
    def overall_error(self) -> np.ndarray:
        """The standard error of each output's mean, which a contrast's error leaves out."""
        regression, outcome = self.regression, self._outcome
        if outcome.task.is_censored:
            return np.zeros(1)
        left = outcome.observed() - regression.glm.loss.expected(regression.glm.outputs)
        sums = cluster_sums(
            regression.weights[:, None] * left @ outcome.to_outputs,
            regression.basis.data.design.clusters,
        )
        exposure = 1.0 if outcome.offset is None else np.exp(outcome.offset)
        return np.asarray(np.linalg.norm(sums, axis=0) / np.sum(regression.weights * exposure))

    def _mean_of(self, outputs: np.ndarray) -> np.ndarray:
        if self._outcome.task.is_censored:  # A log hazard has no origin but the average row.
            outputs = outputs - self._weights @ self._X @ self._coefficients
        outputs = outputs if self.regression.n_outputs > 1 else outputs[:, 0]
        expected = self.regression.glm.loss.expected(outputs)
        return np.asarray(self._exposed @ expected @ self._outcome.to_outputs)

    def _changes(self, setting: Setting, scope: Scope) -> list[tuple[slice, np.ndarray]]:
        basis, changes = self.regression.basis, []
        for term, span in self.regression.spans.items():
            if setting.keys().isdisjoint(term.features):
                continue
            if term.scope != "overall" and term.scope != self._scope(term.features[0], scope):
                continue
            columns = basis.evaluate(term, setting, self._rows)[:, : span.stop - span.start]
            if term.scope == "within":  # Less the mean of the row's group.
                whole = basis.columns(term._replace(scope="overall"))[self._rows]
                columns = columns - whole + self._X[:, span]
            changes.append((span, columns))
        return changes

    def _scope(self, feature: int, wanted: Scope) -> Scope:
        held = [line.scope for line in self.regression.lines(feature)]
        return wanted if wanted in held else held[0]

    def _design(self, setting: Setting, scope: Scope) -> np.ndarray:
        X = self._X.copy()
        for span, columns in self._changes(setting, scope):
            X[:, span] = columns
        return X

    @cached_property
    def _observed_log_odds(self) -> Linear:
        return self._log_odds(self._X)

    def _log_odds(self, X: np.ndarray) -> Linear:
        chances = softmax(X @ self._coefficients, axis=1)
        weighted = self._weights[:, None] * chances
        # Half a row on each side (Haldane), or a chance near 0 would have no usable interval.
        half = 0.5 / len(self.regression.X)
        mean = (weighted.sum(axis=0) + half) / (1 + 2 * half)
        slopes = -np.array([(chances * each[:, None]).T @ X for each in weighted.T])
        slopes[np.diag_indices(len(mean))] += weighted.T @ X
        gradients = slopes.reshape(len(mean), -1) / (mean * (1 - mean))[:, None]
        order = self._outcome.to_outputs.argmax(axis=0)
        return Linear(logit(mean), gradients, 2 * (half / mean / (1 - mean)) ** 2).at(order)
