"""What each of `sieve`'s tests pays for the search behind it, and the bar that it must clear."""

import math
from dataclasses import dataclass
from typing import Self

from benchbed.plugins.methods.sieve.basis import Term

#: Each family's share of a feature's error budget, by (number of features, degree). Pairs and
#: triples have two families each: with partners that were already chosen, and with any partners.
#: So the shares add up to 0.92, and the rest is a margin for the approximations.
SHARES = {
    (1, 1): 0.6, (1, 2): 0.04, (1, 4): 0.04, (1, 6): 0.04,
    (2, 1): 0.04, (2, 2): 0.01, (2, 4): 0.01, (2, 6): 0.01,
    (3, 1): 0.03,
}  # fmt: skip


@dataclass(frozen=True)
class Claim:
    """A term, and the features that were chosen when it was put forward."""

    term: Term
    known: frozenset[int] = frozenset()

    def price(self, feature: int, n_features: int) -> float:
        """Log of the Bonferroni factor for the terms like this one that `feature` could be in."""
        partners, known = set(self.term.features) - {feature}, self.known - {feature}
        pool = len(known) if partners <= known else n_features - 1
        share = SHARES[len(self.term.features), self.term.degree]
        return math.log(math.comb(pool, len(partners)) / share)

    def renamed(self, old: int, new: int) -> Self:
        features = sorted(new if j == old else j for j in self.term.features)
        known = frozenset(new if j == old else j for j in self.known)
        return type(self)(Term(tuple(features), self.term.degree), known)


def bar(size: int, n_features: int, fdr: float) -> float:
    """The evidence, -log of a corrected p-value, that each of `size` chosen features needs.

    These are Gavrilov, Benjamini and Sarkar's adaptive levels, up to twice as strict for small
    sets, where a single false discovery is already a large share.
    """
    size = max(size, 1)
    allowance = size * (size + 14) / (size + 30)
    left_out = max(n_features + 1 - size * (1 - fdr), 1)
    # Without the cap, a set of nearly all features would keep itself at any p-value.
    return -math.log(fdr * min(allowance / left_out, 3))
