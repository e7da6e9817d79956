"""A score for every feature, from the posterior and the findings."""

import numpy as np
from scipy.special import expit

from benchbed.linalg import orthonormal
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis.base import Basis
from benchbed.plugins.methods.sieve.posterior import Posterior
from benchbed.plugins.methods.sieve.sets import CredibleSet
from benchbed.plugins.methods.sieve.terms import FEATURES


def importances(posterior: Posterior, basis: Basis) -> np.ndarray:
    """(features,) the mean of the shares of variance explained alone and beyond the rest."""
    result, members = np.zeros(basis.n_features), posterior.terms[:, FEATURES]
    for feature in posterior.inclusion[0]:
        result[feature] = posterior.shares((members == feature).any(axis=1)).mean()
    return result


def scores(
    problem: Problem,
    basis: Basis,
    posterior: Posterior,
    findings: list[CredibleSet],
    importance: np.ndarray,
) -> np.ndarray:
    """(features,) above 1 for the leads, and from 0 to 1 for the rest."""
    leads = [finding.features[0] for finding in findings]
    # The scan orders the many features that no draw holds.
    faint = expit(posterior.marginal_log_bf - np.log(problem.n_features)) / 100
    likely = posterior.probabilities(problem.n_features)
    # A near copy adds nothing to a lead, so its own probability would rank it as noise.
    shared = _shared_variance(problem, np.isin(problem.feature_of, leads)) ** 2
    result = 1 - (1 - shared) * (1 - likely[basis.original]) * (1 - faint)
    result[basis.widths[0] == 0] = 0
    result[leads] = [1.001 + importance[list(finding.features)].sum() for finding in findings]
    return np.asarray(result)


def _shared_variance(problem: Problem, columns: np.ndarray) -> np.ndarray:
    """The share of each feature that `columns` explain linearly, beyond chance."""
    directions = orthonormal(problem.X[:, columns].T)
    n_rows = len(problem.X)
    unexplained = 1 - np.square(directions @ problem.X).sum(axis=0) / n_rows
    unexplained *= (n_rows - 1) / max(n_rows - 1 - len(directions), 1)
    share = 1 - np.bincount(problem.feature_of, unexplained) / np.bincount(problem.feature_of)
    return np.asarray(np.clip(share, 0, 1))
