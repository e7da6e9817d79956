"""The held-out score that the regression loses when it is fitted again without a feature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchbed.design import at_rows, cluster_sums
from benchbed.explanation.fitting import Regression, inverse_of
from benchbed.model_selection import Split
from benchbed.outcomes import Loss
from benchbed.outcomes.glm import fit_glm
from benchbed.results.explanation import COVERAGE

#: The operations that a fold may spend on refits. The weakest features past that get one Newton
#: step from the fold's whole model, which is near the refit where a feature is one of very many.
_WORK = 3e9
#: Concordance is taken over the pairs of at most this many rows of a fold.
_PAIRED_ROWS = 1000


class Importances(NamedTuple):
    #: R², or the concordance, of the whole regression.
    explained: float
    #: By feature: the score lost, and the ends of its interval.
    lost: dict[int, tuple[float, float, float]]


def importances(regression: Regression, features: Sequence[int], folds: list[Split]) -> Importances:
    is_censored = regression.outcome.task.is_censored
    terms = {j: [term for term in regression.terms if j in term.features] for j in features}
    ranked = sorted(features, key=lambda j: -regression.wald_test(terms[j]).gain)
    dropped = [regression.positions(terms[j]) for j in ranked]
    rng = np.random.default_rng(0)
    tests = [rng.permutation(f.test)[: _PAIRED_ROWS if is_censored else None] for f in folds]
    expected = [
        _expected(regression, fold.train, test, dropped)
        for fold, test in zip(folds, tests, strict=True)
    ]
    errors, baseline = (_discordance if is_censored else _squares)(regression, tests, expected)
    total = float(baseline.sum()) or 1.0
    clusters = regression.basis.data.design.rows(np.concatenate(tests)).clusters
    explained, lost = 1 - float(errors[0].sum()) / total, {}
    # Without a feature, one could always guess.
    most = max(explained - (0.5 if is_censored else 0), 0)
    for j, more in zip(ranked, errors[1:] - errors[0], strict=True):
        share = float(more.sum()) / total
        # A pair's error is counted at both of its rows.
        sums = cluster_sums((2 if is_censored else 1) * (more - share * baseline) / total, clusters)
        dof = max(len(sums) - 1, 1)
        half = float(stdtrit(dof, (1 + COVERAGE) / 2) * np.sqrt(sums @ sums * len(sums) / dof))
        share = min(share, most)
        lost[j] = share, share - half, min(share + half, 1)
    return Importances(explained, lost)


def _expected(
    regression: Regression, train: np.ndarray, test: np.ndarray, dropped: Sequence[np.ndarray]
) -> np.ndarray:
    """(models, test rows, outputs): from all coefficients, and then without each of `dropped`."""
    X, outcome, ridge = regression.X, regression.outcome, regression.ridge
    given = outcome.y[train], regression.weights[train], at_rows(outcome.offset, train)
    whole = fit_glm(regression.glm.loss, X[train], *given, ridge, regression.glm.coefficients)

    def predict(loss: Loss, coefficients: np.ndarray, kept: np.ndarray | slice) -> np.ndarray:
        outputs = X[test][:, kept] @ coefficients
        offset = 0 if outcome.offset is None else outcome.offset[test]
        return loss.expected(outputs if loss.n_outputs > 1 else outputs[:, 0] + offset)

    found = [predict(whole.loss, whole.coefficients, slice(None))]
    flat, inverse = whole.coefficients.T.ravel(), inverse_of(whole.information)
    n_refits = _WORK / (len(flat) ** 2 * (len(train) + 10 * len(flat)))
    for rank, at in enumerate(dropped):
        kept = np.setdiff1d(np.arange(X.shape[1]), at)
        if rank + 1 < n_refits:
            refit = fit_glm(whole.loss, X[train][:, kept], *given, ridge[kept])
            found.append(predict(refit.loss, refit.coefficients, kept))
        else:
            stepped = flat - inverse[:, at] @ np.linalg.solve(inverse[np.ix_(at, at)], flat[at])
            found.append(predict(whole.loss, stepped.reshape(-1, X.shape[1]).T[kept], kept))
    return np.array(found)


def _squares(
    regression: Regression, tests: list[np.ndarray], expected: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each tested row's squared error (models, rows), and that of guessing (rows,)."""
    outcome, rows = regression.outcome, np.concatenate(tests)
    observed, predicted = outcome.observed()[rows], np.concatenate(expected, axis=1)
    if outcome.task.has_classes and outcome.task.is_ordered:  # The ranked probability score.
        observed, predicted = observed.cumsum(axis=-1), predicted.cumsum(axis=-1)
    exposure = np.ones(len(rows)) if outcome.offset is None else np.exp(outcome.offset[rows])
    guess = np.outer(
        exposure, np.average(observed.T / exposure, 1, regression.weights[rows] * exposure)
    )
    weights = regression.weights[rows] / exposure  # A count's variance grows with its exposure.
    errors = observed - predicted.clip(observed.min(), observed.max())
    return weights * np.sum(errors**2, axis=-1), weights * np.sum((observed - guess) ** 2, axis=-1)


def _discordance(
    regression: Regression, tests: list[np.ndarray], expected: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """For each tested row, the weight of its pairs that a model misorders, and of all its pairs."""
    errors, totals = [], []
    for rows, risks in zip(tests, expected, strict=True):
        y, weights = regression.basis.data.y[rows], regression.weights[rows]
        time, event = y["time"], y["event"]
        outlived = (time > time[:, None]) | ((time == time[:, None]) & ~event)
        pairs = outlived * np.outer(weights * event, weights)
        wrong = (pairs * (1 - np.sign(risk - risk.T)) / 2 for risk in risks)
        errors.append([each.sum(axis=0) + each.sum(axis=1) for each in wrong])
        totals.append(pairs.sum(axis=0) + pairs.sum(axis=1))
    return np.concatenate(errors, axis=1), np.concatenate(totals)
