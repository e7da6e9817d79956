"""`sieve`'s prior. It learns how many terms there are, and their orders, shapes and sizes."""

import numpy as np
from scipy.special import factorial, gammaln

from benchbed.plugins.methods.sieve.basis.base import Basis
from benchbed.plugins.methods.sieve.gaussian import SufficientStats
from benchbed.plugins.methods.sieve.mcmc import PriorTables
from benchbed.plugins.methods.sieve.settings import PriorSettings
from benchbed.plugins.methods.sieve.terms import (
    FEATURES,
    MAX_ORDER,
    SHAPE,
    SHAPES,
    log_shares_of_cuts,
)

_ORDERS = np.array([shape.order for shape in SHAPES])
_SHARES = np.array([shape.share for shape in SHAPES])


class Prior:
    def __init__(self, basis: Basis, settings: PriorSettings, n_screened_out: int = 0) -> None:
        self._basis, self.settings = basis, settings
        #: All that a term could have named.
        self.n_features = len(basis.candidates) + n_screened_out
        span = max(settings.largest_size * basis.n_rows / settings.smallest_size, 1)
        count = 1 + int(np.log(span) / np.log(settings.size_ratio))
        #: The sizes that a term can have, as expected chi-squares.
        self.sizes = settings.smallest_size * settings.size_ratio ** np.arange(count)
        self._log_filling = log_filling(self.n_features, settings.capacity)
        self._log_filling += log_companions(self.n_features, self._log_filling.shape[1], settings)

    def ridge(self, stats: SufficientStats, widths: np.ndarray) -> np.ndarray:
        """(terms, sizes) the prior precision of a coefficient, in units of the noise's."""
        # A term with more coefficients must be larger to be seen, by the root of their number.
        factor = stats.information * np.sqrt(len(stats.total) / widths)
        return np.asarray(factor[:, None] / self.sizes)

    def log_bayes_factor(self, chi_square: np.ndarray, dof: np.ndarray | int) -> np.ndarray:
        """Of a term with orthogonal functions, at its best size."""
        ratio = np.maximum(chi_square / dof, 1 + self.settings.smallest_size / np.sqrt(dof))
        return np.asarray(chi_square * (1 - 1 / ratio) - dof * np.log(ratio)) / 2

    def log_shape_shares(self, terms: np.ndarray) -> np.ndarray:
        """(terms,) the log prior of each one's order and shape, before any term is seen."""
        shapes = terms[:, SHAPE]
        shares = np.take(self.settings.order_shares, _ORDERS[shapes] - 1)
        shares *= np.where(self._is_categorical(terms), 1, _SHARES[shapes])
        return np.asarray(np.log(shares) + log_shares_of_cuts(self._basis, terms))

    def tables(
        self,
        terms: np.ndarray,
        features: np.ndarray,
        similarity: np.ndarray,
        log_tail_correction: np.ndarray,
    ) -> PriorTables:
        """`features` are those of `terms` as the chain numbers them, and `similarity` is theirs."""
        settings, sizes = self.settings, 1 / (1 + self.sizes / self._basis.n_rows)
        # Sizes, orders, the shapes of each order, and the one shape of categorical features.
        shares = np.concatenate([sizes / sizes.sum(), settings.order_shares, _SHARES, [1]])
        dirichlets = [[0] * len(sizes), [1] * MAX_ORDER, 1 + _ORDERS, [2 + MAX_ORDER]]
        orders = _ORDERS[terms[:, SHAPE]]
        shapes = np.where(self._is_categorical(terms), len(SHAPES), terms[:, SHAPE])
        log_weight = np.log(settings.continuation * factorial(orders))
        return PriorTables(
            features=features,
            log_weight=log_weight + log_shares_of_cuts(self._basis, terms) - log_tail_correction,
            categories=len(sizes) + np.column_stack([orders - 1, MAX_ORDER + shapes]),
            dirichlet=np.concatenate(dirichlets),
            concentration=settings.concentration * shares,
            log_filling=self._log_filling,
            log_dilution=log_dilution(similarity, settings.near_copy),
        )

    def _is_categorical(self, terms: np.ndarray) -> np.ndarray:
        features = terms[:, FEATURES]
        return np.asarray((self._basis.is_categorical[features] | (features < 0)).all(axis=1))


def log_filling(n_features: int, capacity: int) -> np.ndarray:
    """(m, k) the log prior of one assignment of k distinct features to m places in terms.

    That m - k places repeat a feature has a weight of 1 / (1 + m - k).
    """
    n_places, used = MAX_ORDER * capacity, np.arange(min(n_features, MAX_ORDER * capacity) + 1)
    # Stirling numbers of the second kind count the ways to share the places among the features.
    ways = np.full((n_places + 1, len(used)), -np.inf)
    ways[0, 0] = 0
    for row in range(1, n_places + 1):
        ways[row, 1:] = np.logaddexp(ways[row - 1, :-1], ways[row - 1, 1:] + np.log(used[1:]))
    ways += gammaln(n_features + 1) - gammaln(n_features + 1 - used)
    weights = np.isfinite(ways) / (1 + np.abs(np.arange(n_places + 1)[:, None] - used))
    weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(np.log(np.maximum(weights, 1e-300)) - ways)


def log_companions(n_features: int, count: int, settings: PriorSettings) -> np.ndarray:
    """(k,) the log of the prior's factor for using 0 to `count` - 1 features.

    The odds of one more rise as the others fill a narrow table. Left so, they would make a finding
    of its last column on no evidence.
    """
    k = np.arange(1, count)
    factors = np.where((k > 1) & (k <= 1 + settings.companions), settings.companion_odds, 1)
    odds = settings.continuation * k / (n_features - k + 1)
    return np.append(0, np.log(np.minimum(factors, settings.highest_odds / odds)).cumsum())


def log_dilution(similarity: np.ndarray, near_copy: float) -> np.ndarray:
    """George's (2010) dilution prior, for pairs of near copies.

    Without it one effect is split between two copies at no cost, and each looks proven alone.
    """
    result = np.log(np.clip((1 - similarity.astype(float)) / (1 - near_copy), 1e-6, 1)) / 2
    np.fill_diagonal(result, 0)
    return np.asarray(result)
