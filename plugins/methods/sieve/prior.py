"""`sieve`'s prior. It learns how many terms there are, and their orders, shapes and sizes."""

import numpy as np
from scipy.special import factorial, gammaln

from benchbed.plugins.methods.sieve.basis import Basis
from benchbed.plugins.methods.sieve.chain import Prior
from benchbed.plugins.methods.sieve.terms import (
    FEATURES,
    MAX_ORDER,
    SHAPE,
    SHAPES,
    log_shares_of_cuts,
)

#: The number of terms is geometric: each has a successor with this probability.
CONTINUATION = 0.85
ORDER_SHARES = np.array([0.72, 0.24, 0.04])
#: The prior shares of orders, of shapes and of sizes each weigh as much as this many terms.
CONCENTRATION = 1.5
#: The smallest size of a term, as its expected chi-square. Smaller ones could not be told from
#: none, and would let the prior alone make findings.
SMALLEST = 8.0
#: Sizes rise by this factor, up to `LARGEST` times the noise's variance.
SIZE_RATIO, LARGEST = 4.0, 30.0
#: Above this squared correlation, two features are less likely to be used together.
NEAR_COPY = 0.9

_ORDERS = np.array([shape.order for shape in SHAPES])
_SHARES = np.array([shape.share for shape in SHAPES])


def term_sizes(n_rows: int) -> np.ndarray:
    """The sizes that a term can have, as expected chi-squares."""
    count = 1 + int(np.log(max(LARGEST * n_rows / SMALLEST, 1)) / np.log(SIZE_RATIO))
    return np.asarray(SMALLEST * SIZE_RATIO ** np.arange(count))


def log_bayes_factor(chi_square: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    """Of a term with orthogonal functions, at its best size."""
    ratio = np.maximum(chi_square / freedom, 1 + SMALLEST / np.sqrt(freedom))
    return np.asarray(chi_square * (1 - 1 / ratio) - freedom * np.log(ratio)) / 2


def log_shape_shares(basis: Basis, terms: np.ndarray) -> np.ndarray:
    """(terms,) the log prior of each one's order and shape, before any term is seen."""
    shapes = terms[:, SHAPE]
    shares = ORDER_SHARES[_ORDERS[shapes] - 1] * np.where(_plain(basis, terms), 1, _SHARES[shapes])
    return np.asarray(np.log(shares) + log_shares_of_cuts(basis, terms))


def log_filling(n_features: int, capacity: int) -> np.ndarray:
    """(places, features used). That r places repeat a feature has a weight of 1 / (1 + r)."""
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


def log_dilution(similarity: np.ndarray) -> np.ndarray:
    """George's (2010) dilution prior, for pairs of near copies.

    Without it one effect is split between two copies at no cost, and each looks proven alone.
    """
    result = np.log(np.clip((1 - similarity.astype(float)) / (1 - NEAR_COPY), 1e-6, 1)) / 2
    np.fill_diagonal(result, 0)
    return np.asarray(result)


def make_prior(
    basis: Basis,
    terms: np.ndarray,
    features: np.ndarray,
    filling: np.ndarray,
    similarity: np.ndarray,
) -> Prior:
    """`features` are those of `terms` as the chain numbers them, and `similarity` is theirs."""
    sizes = 1 / (1 + term_sizes(basis.n_rows) / basis.n_rows)
    # Sizes, orders, the shapes of each order, and the one shape of categorical features.
    shares = np.concatenate([sizes / sizes.sum(), ORDER_SHARES, _SHARES, [1]])
    family = np.concatenate([[0] * len(sizes), [1] * MAX_ORDER, 1 + _ORDERS, [2 + MAX_ORDER]])
    orders = _ORDERS[terms[:, SHAPE]]
    shapes = np.where(_plain(basis, terms), len(SHAPES), terms[:, SHAPE])
    categories = len(sizes) + np.column_stack([orders - 1, MAX_ORDER + shapes])
    log_weight = np.log(CONTINUATION * factorial(orders)) + log_shares_of_cuts(basis, terms)
    dilution = log_dilution(similarity)
    return Prior(
        features, log_weight, categories, family, CONCENTRATION * shares, filling, dilution
    )


def _plain(basis: Basis, terms: np.ndarray) -> np.ndarray:
    features = terms[:, FEATURES]
    return np.asarray((basis.is_categorical[features] | (features < 0)).all(axis=1))
