"""From a table to findings: the search, the sets of its draws, and two doubts about each set."""

from typing import NamedTuple

import numpy as np

from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.sieve import ranking
from benchbed.plugins.methods.sieve.basis.base import Basis
from benchbed.plugins.methods.sieve.fit import Search
from benchbed.plugins.methods.sieve.interactions import find_interactions
from benchbed.plugins.methods.sieve.misfit import Retest
from benchbed.plugins.methods.sieve.posterior import Posterior, Sample
from benchbed.plugins.methods.sieve.sets import CredibleSet, candidate_sets, choose_sets, members_of
from benchbed.plugins.methods.sieve.settings import SetSettings, Settings
from benchbed.plugins.methods.sieve.stand_ins import Rival


class Inference(NamedTuple):
    #: Sets that may overlap, the most important first, and those chosen at the rate asked for.
    possible: list[CredibleSet]
    found: list[CredibleSet]
    #: (features,).
    scores: np.ndarray
    interactions: list[tuple[int, ...]]
    converged: bool


def infer(problem: Problem, basis: Basis, settings: Settings, fdr: float) -> Inference:
    if not len(basis.candidates):
        return Inference([], [], np.zeros(problem.n_features), [], True)
    rng = np.random.default_rng(problem.seed)
    search = Search(problem, basis, settings, rng)
    return conclude(problem, basis, search, search.finish(*search.rounds()), settings, fdr, rng)


def conclude(
    problem: Problem,
    basis: Basis,
    search: Search,
    posterior: Posterior,
    settings: Settings,
    fdr: float,
    rng: np.random.Generator,
) -> Inference:
    importance = ranking.importances(posterior, basis)

    def weight(finding: CredibleSet) -> float:
        return float(importance[list(finding.features)].sum())

    candidates, possible = _sets_of_draws(posterior, basis, settings.sets), []
    if findings := sorted(_disjoint(candidates, settings.sets), key=weight, reverse=True):
        shares = [*map(weight, findings)]
        retest = Retest(
            basis, search.model, search.prior, posterior, findings, shares, settings.misfit, rng
        )
        retested = retest.probabilities()
        held = [f for f in findings if retested[f] >= settings.sets.lowest_probability]
        replicas = search.replicas(posterior.converged) if held else []
        covariates = np.flatnonzero(problem.adjusted)
        for finding in held:
            others = [other for other in held if other != finding]
            rival = Rival(
                posterior, basis, finding, others, covariates, retest.misfit, settings.stand_ins
            )
            chances = {
                each: rival.against(each)[0] for each in _variants(finding, others, candidates)
            }
            chances |= rival.wider(finding.features)
            share = retested[finding] / finding.probability
            possible += [
                CredibleSet(each, share * chance * _pooled(each, posterior, replicas))
                for each, chance in chances.items()
            ]
    # The chains may give a covariate further terms, such as a step or a product.
    possible = [
        each
        for each in sorted(possible, key=weight, reverse=True)
        if settings.sets.is_likely(each.probability, len(each.features))
        and not problem.adjusted[list(each.features)].any()
    ]
    found = choose_sets(possible, fdr, settings.sets)
    scores = ranking.scores(problem, basis, posterior, found, importance)
    interactions = find_interactions(problem, basis, posterior, found, settings.interactions)
    return Inference(possible, found, scores, interactions, posterior.converged)


def _pooled(features: tuple[int, ...], posterior: Posterior, replicas: list[Sample]) -> float:
    """Replicas can only lower a probability, since the sets were formed without them."""
    own = posterior.probability(features)
    return min(own, float(own + np.mean([r.probability(features) for r in replicas] or own)) / 2)


def _sets_of_draws(posterior: Posterior, basis: Basis, settings: SetSettings) -> list[CredibleSet]:
    features, used = posterior.inclusion
    if not len(features):
        return []
    copies = [np.flatnonzero(basis.original == j).tolist() for j in features]
    draws = used.reshape(-1, len(features))
    return candidate_sets(draws, basis.similarity(features, features), copies, settings)


def _disjoint(candidates: list[CredibleSet], settings: SetSettings) -> list[CredibleSet]:
    """One set for each effect that the chains see, whatever rate is asked for."""
    found: list[CredibleSet] = []
    for fdr in settings.judged:
        taken = set(members_of(found))
        found += choose_sets([c for c in candidates if taken.isdisjoint(c.features)], fdr, settings)
    return found


def _variants(
    finding: CredibleSet, others: list[CredibleSet], candidates: list[CredibleSet]
) -> list[tuple[int, ...]]:
    """The narrower and wider sets for the same effect."""
    own, leads = set(finding.features), {other.features[0] for other in others}
    return [
        features
        for features, _ in candidates
        if not own.isdisjoint(features) and leads.isdisjoint(features)
    ]
