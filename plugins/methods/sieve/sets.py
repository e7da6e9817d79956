"""From draws of the features that matter to disjoint sets, each likely to hold one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

MAX_SIZE = 25
#: A set grows from a feature of at least this probability.
LOWEST_SEED = 0.03
#: A member's squared correlation with the first is at least this.
LOWEST_SIMILARITY = 0.1
#: A member must add this much to the set's probability.
LOWEST_GAIN = 0.004
#: No finding is less likely than this, however much error the others leave to spend.
LOWEST_PROBABILITY = 0.5
#: A false finding costs this much, where a true one is worth 1 / size.
COST_OF_ERROR = 0.5
#: The share of `fdr` that is spent. The rest is a margin for what the model gets wrong.
SPENT = 0.8


class Finding(NamedTuple):
    #: The likeliest first.
    features: tuple[int, ...]
    probability: float


def candidate_sets(
    used: np.ndarray, similarity: np.ndarray, copies: list[list[int]]
) -> list[Finding]:
    """Nested sets around each likely feature.

    `used` is (draws, features), and `copies` lists the features that each stands for.
    """
    probabilities, found = used.mean(axis=0), {}
    sizes = np.array([len(each) for each in copies])
    for seed in np.flatnonzero(probabilities >= LOWEST_SEED).tolist():
        for members, probability in _grow(seed, used, similarity[seed], sizes):
            if probability >= LOWEST_PROBABILITY:
                ranked = sorted(members, key=lambda i: (-probabilities[i], i))
                found[tuple(j for i in ranked for j in copies[i])] = probability
    return [Finding(*item) for item in found.items()]


def choose_sets(candidates: list[Finding], fdr: float) -> list[Finding]:
    """The disjoint sets of most expected worth whose mean chance of error is within `fdr`."""
    errors = np.array([1 - finding.probability for finding in candidates])
    sizes = np.array([len(finding.features) for finding in candidates])
    if not (errors <= SPENT * fdr).any():
        return []
    members = np.unique([j for f in candidates for j in f.features], return_inverse=True)[1]
    holds = csr_array((np.ones(len(members)), (members, np.repeat(np.arange(len(sizes)), sizes))))
    # The floor keeps a large set worth more than no finding.
    worth = np.maximum((1 - errors) / sizes - COST_OF_ERROR * errors, (1 - errors) / sizes / 4)
    solution = milp(
        -worth,
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=[LinearConstraint(holds, ub=1), LinearConstraint(errors - SPENT * fdr, ub=0)],
        options={"mip_rel_gap": 0.002, "node_limit": 200},
    )
    return [finding for finding, taken in zip(candidates, solution.x, strict=True) if taken > 0.5]


def _grow(
    seed: int, used: np.ndarray, similarity: np.ndarray, sizes: np.ndarray
) -> Iterator[tuple[list[int], float]]:
    """Each step adds the similar feature that most often stands in where the set has none."""
    similar = np.flatnonzero(similarity >= LOWEST_SIMILARITY)
    members, missed = [seed], used[~used[:, seed]][:, similar]
    while True:
        yield members, 1 - len(missed) / len(used)
        gains = missed.sum(axis=0) / len(used)
        best = int(np.argmax(gains * np.sqrt(similarity[similar]) / sizes[similar]))
        if gains[best] < LOWEST_GAIN or len(members) == MAX_SIZE:
            return
        members, missed = [*members, int(similar[best])], missed[~missed[:, best]]
