"""From draws of the features that matter to disjoint sets, each likely to hold one."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

from benchbed.plugins.methods.sieve.settings import SetSettings


class CredibleSet(NamedTuple):
    #: The likeliest first.
    features: tuple[int, ...]
    probability: float


def members_of(sets: Iterable[CredibleSet]) -> list[int]:
    return [j for each in sets for j in each.features]


def candidate_sets(
    used: np.ndarray, similarity: np.ndarray, copies: list[list[int]], settings: SetSettings
) -> list[CredibleSet]:
    """Nested sets around each likely feature.

    `used` is (draws, features), and `copies` lists the features that each stands for.
    """
    probabilities, found = used.mean(axis=0), {}
    sizes = np.array([len(each) for each in copies])
    for seed in np.flatnonzero(probabilities >= settings.lowest_seed).tolist():
        for members, probability in _grow(seed, used, similarity[seed], sizes, settings):
            if probability >= settings.lowest_probability:
                ranked = sorted(members, key=lambda i: (-probabilities[i], i))
                found[tuple(j for i in ranked for j in copies[i])] = probability
    return [CredibleSet(*item) for item in found.items()]


def choose_sets(
    candidates: list[CredibleSet], fdr: float, settings: SetSettings
) -> list[CredibleSet]:
    """The disjoint sets of most expected worth whose mean chance of error is within `fdr`."""
    errors = np.array([1 - finding.probability for finding in candidates])
    sizes = np.array([len(finding.features) for finding in candidates])
    if not (errors <= fdr).any():
        return []
    members = np.unique(members_of(candidates), return_inverse=True)[1]
    holds = csr_array((np.ones(len(members)), (members, np.repeat(np.arange(len(sizes)), sizes))))
    # The floor keeps a large set worth more than no finding.
    worth = np.maximum(
        (1 - errors) / sizes - settings.cost_of_error * errors, (1 - errors) / sizes / 4
    )
    solution = milp(
        -worth,
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=[LinearConstraint(holds, ub=1), LinearConstraint(errors - fdr, ub=0)],
        # With presolve, HiGHS sometimes prints a line of its own.
        options={"mip_rel_gap": 0.002, "node_limit": 200, "presolve": False},
    )
    return [finding for finding, taken in zip(candidates, solution.x, strict=True) if taken > 0.5]


def _grow(
    seed: int, used: np.ndarray, similarity: np.ndarray, sizes: np.ndarray, settings: SetSettings
) -> Iterator[tuple[list[int], float]]:
    """Each step adds the similar feature that most often stands in where the set has none."""
    similar = np.flatnonzero(similarity >= settings.lowest_similarity)
    members, missed = [seed], used[~used[:, seed]][:, similar]
    while True:
        yield members, 1 - len(missed) / len(used)
        gains = missed.sum(axis=0) / len(used)
        best = int(np.argmax(gains * np.sqrt(similarity[similar]) / sizes[similar]))
        if gains[best] < settings.lowest_gain or len(members) == settings.max_size:
            return
        members, missed = [*members, int(similar[best])], missed[~missed[:, best]]
