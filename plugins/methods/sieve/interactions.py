"""Which of `sieve`'s findings act together: what a sum of their own effects cannot explain."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax
from scipy.stats import chi2

from benchbed.nn.backends.numba_backend import fit
from benchbed.nn.jobs import Job, Prox
from benchbed.nn.network import Data, Network
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve.basis.base import Basis
from benchbed.plugins.methods.sieve.posterior import Posterior
from benchbed.plugins.methods.sieve.sets import CredibleSet
from benchbed.plugins.methods.sieve.settings import InteractionSettings
from benchbed.plugins.methods.sieve.terms import FEATURES


def find_interactions(
    problem: Problem,
    basis: Basis,
    posterior: Posterior,
    findings: list[CredibleSet],
    settings: InteractionSettings,
) -> list[tuple[int, ...]]:
    """The leads of the findings that share a term, the largest effect first."""
    lead_of = {j: finding.features[0] for finding in findings for j in finding.features}
    held, terms_of = posterior.states >= 0, dict[tuple[int, ...], np.ndarray]()
    for index in np.flatnonzero(held.any(axis=(0, 1))):
        members = posterior.terms[index, FEATURES].tolist()
        leads = tuple(sorted(lead_of.get(j, -1) for j in members if j >= 0))
        if min(leads) >= 0 and len(set(leads)) == len(leads) > 1:
            terms_of.setdefault(leads, np.zeros(held.shape[2], bool))[index] = True
    shares = {
        leads: share
        for leads, terms in terms_of.items()
        if held[..., terms].any(axis=2).mean() >= settings.probability
        and (share := posterior.shares(terms)[1]) >= settings.smallest_share
    }
    ranked = sorted(shares, key=lambda leads: -shares[leads])[: settings.max_reported]
    if not ranked or len(posterior.draws[0][1].noise) == 1:
        return ranked
    # The chains add effects on the classes' probabilities, where any two strong ones interact.
    rng = np.random.default_rng(problem.seed)
    rows = np.sort(rng.permutation(len(problem.y))[: settings.max_rows])
    singles = np.unique([*lead_of.values()])
    functions = basis.stack(singles, int(np.clip(len(rows) // (10 * len(singles)), 1, 6)), rows)
    (deviance, chances), confirmed = _multinomial(problem, rows, functions), []
    for leads in ranked:
        likeliest = np.argmax(held.mean(axis=(0, 1)) * terms_of[leads])
        product = basis.evaluate(posterior.terms[[likeliest]])
        added = product.at(rows) * np.sqrt(product.widths)
        needed = chi2.isf(settings.level, product.widths.sum() * (problem.n_classes - 1))
        if (
            _score_statistic(problem.y[rows], chances, functions, added)
            < settings.screening_share * needed
        ):
            continue
        wider = np.vstack([functions, added])
        lower, refitted = _multinomial(problem, rows, wider)
        if deviance - lower > needed:
            functions, deviance, chances = wider, lower, refitted
            confirmed.append(leads)
    return confirmed


def _multinomial(
    problem: Problem, rows: np.ndarray, functions: np.ndarray
) -> tuple[float, np.ndarray]:
    """A logistic regression on (functions, `rows`): its deviance, and (rows, classes) chances."""
    data = Data(functions.T, problem.y[rows], problem.loss)
    start = Network.random(len(functions), [], data.n_outputs, problem.seed)
    network = fit(Job(data, start, Prox(learning_rate=0.1), 0.3 / len(rows))).network
    deviance = 2 * float(data.losses(network, np.arange(len(rows))).sum())
    return deviance, softmax(network.outputs(data.X), axis=1)


def _score_statistic(
    y: np.ndarray, chances: np.ndarray, functions: np.ndarray, added: np.ndarray
) -> float:
    """Of `added` beside `functions`, roughly: each class is taken against the rest."""
    both, total = np.vstack([np.ones(len(y)), functions, added]), 0.0
    for code, own in enumerate(chances.T):
        information = (both * (own * (1 - own))) @ both.T + np.eye(len(both))
        root = np.linalg.cholesky(information)
        parts = solve_triangular(root, both @ ((y == code) - own), lower=True)
        total += np.square(parts[-len(added) :]).sum()
    return total
