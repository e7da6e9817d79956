"""The terms that `sieve`'s model can hold: a shape, on one to four features.

An array of terms has a row for each: the shape's index in `SHAPES`, then the features in falling
order, padded with -1.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchbed.linalg import places
from benchbed.plugins.methods.sieve.basis.base import Basis
from benchbed.plugins.methods.sieve.basis.layers import (
    CUTS,
    FINE_CUTS,
    NORMAL_SCORE,
    QUANTILE,
    RANK_CURVE,
    RAW,
    VALUE_CURVE,
)

MAX_ORDER = 4
#: A product of text columns with more functions than this is left out.
MAX_PRODUCT_WIDTH = 150


class Shape(NamedTuple):
    """All products of one of `layers` from each of `order` features."""

    order: int
    layers: tuple[int, ...]
    #: The prior probability among the shapes of this order, before any is seen.
    share: float
    #: The prior variance of a function falls by this factor from one layer to the next.
    decay: float = 1.0
    squared: bool = False

    @property
    def is_straight(self) -> bool:
        return self.layers in ((RAW,), (NORMAL_SCORE,), VALUE_CURVE[:1], RANK_CURVE[:1]) and (
            not self.squared
        )


SHAPES = (
    Shape(1, (RAW,), 0.25),
    Shape(1, (NORMAL_SCORE,), 0.12),
    Shape(1, VALUE_CURVE[:1], 0.06),
    Shape(1, RANK_CURVE[:1], 0.06),
    Shape(1, (RAW,), 0.03, squared=True),
    Shape(1, (NORMAL_SCORE,), 0.03, squared=True),
    Shape(1, VALUE_CURVE[:1], 0.03, squared=True),
    Shape(1, RANK_CURVE[1:2], 0.03),
    Shape(1, VALUE_CURVE[:4], 0.06, decay=0.6),
    Shape(1, VALUE_CURVE, 0.05, decay=0.7),
    Shape(1, RANK_CURVE[:3], 0.05, decay=0.8),
    Shape(1, RANK_CURVE, 0.07, decay=0.7),
    Shape(1, (QUANTILE,), 0.16),
    Shape(2, (RAW,), 0.2),
    Shape(2, (NORMAL_SCORE,), 0.2),
    Shape(2, VALUE_CURVE[:1], 0.15),
    Shape(2, RANK_CURVE[:1], 0.2),
    Shape(2, RANK_CURVE[:2], 0.1),
    Shape(2, RANK_CURVE[:4], 0.1, decay=0.9),
    Shape(2, RANK_CURVE, 0.05, decay=0.9),
    Shape(3, (RAW,), 0.35),
    Shape(3, RANK_CURVE[:1], 0.5),
    Shape(3, RANK_CURVE[:2], 0.15),
    Shape(4, (RAW,), 0.35),
    Shape(4, RANK_CURVE[:1], 0.5),
    Shape(4, RANK_CURVE[:2], 0.15),
)
STEP = [shape.layers for shape in SHAPES].index((QUANTILE,))
#: The columns of an array of terms. `CUT` is a step's quantile in `FINE_CUTS`, and else 0.
SHAPE, CUT, FEATURES = 0, 1, slice(2, None)

#: An array of no terms.
NO_TERMS = np.empty((0, FEATURES.start + MAX_ORDER), int)


class Factors(NamedTuple):
    """Terms of one shape, and which functions of the basis multiply to each of their functions."""

    shape: Shape
    terms: np.ndarray
    #: (terms,) the number of functions of each.
    widths: np.ndarray
    #: (order, functions) both.
    layers: np.ndarray
    columns: np.ndarray
    #: (functions,) the quantile of a step or else 0, and the relative prior variance.
    cuts: np.ndarray
    variances: np.ndarray


def terms_on(basis: Basis, features: np.ndarray, curved: bool = True) -> np.ndarray:
    """A term of each shape, or each straight one, on each row of `features` (any, order)."""
    features = -np.sort(-features, axis=1)
    features = features[np.diff(features, axis=1).all(axis=1)]
    order = features.shape[1]
    numeric = ~basis.is_categorical[features].all(axis=1)
    parts = []
    for index, shape in enumerate(SHAPES):
        if shape.order != order or not (curved or shape.is_straight):
            continue
        if index == STEP:
            parts.append(_steps(basis, features[numeric, 0]))
        else:
            plain = shape.layers == (RAW,) and not shape.squared
            parts.append(_rows(index, 0, features[numeric | plain]))
    return np.vstack(parts)


def lines_on(features: np.ndarray) -> np.ndarray:
    """The term of each feature's values as they are, which every feature has."""
    return _rows(0, 0, features[:, None])


def distinct(terms: np.ndarray) -> np.ndarray:
    """Each term once, ordered by shape, which `factors_of` needs."""
    terms = terms[np.lexsort(terms.T[::-1])]
    return terms[np.diff(terms, axis=0, prepend=-2).any(axis=1)]


def factors_of(basis: Basis, terms: np.ndarray, batch_size: int) -> Iterator[Factors]:
    """Of `distinct` terms, about so many functions at a time. Terms with none are left out."""
    for index in np.unique(terms[:, SHAPE]).tolist():
        shape, own = SHAPES[index], terms[terms[:, SHAPE] == index]
        columns, degrees = np.nonzero(basis.exists[list(shape.layers)].T)
        counts = np.bincount(basis.feature_of[columns], minlength=basis.n_features)
        widths = counts[own[:, FEATURES][:, : shape.order]].prod(axis=1)
        kept = (widths > 0) & ((widths <= MAX_PRODUCT_WIDTH) | (shape.order == 1))
        own, widths = own[kept], widths[kept]
        first = counts.cumsum() - counts
        batches = widths.cumsum() // batch_size
        for batch in np.unique(batches):
            some, sizes = own[batches == batch], widths[batches == batch]
            each, place = np.repeat(some, sizes, axis=0), places(sizes)
            at = np.empty((shape.order, len(each)), int)
            for position, feature in enumerate(each[:, FEATURES].T[: shape.order]):
                place, within = np.divmod(place, counts[feature])
                at[position] = first[feature] + within
            layers, cuts = np.take(shape.layers, degrees[at]), each[:, CUT] / FINE_CUTS
            variances = shape.decay ** degrees[at].sum(axis=0)
            yield Factors(shape, some, sizes, layers, columns[at], cuts, variances)


def steps_on(features: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return _rows(STEP, cuts, features[:, None])


def log_shares_of_cuts(basis: Basis, terms: np.ndarray) -> np.ndarray:
    """For a step, the log of the prior share of its cut. 0 for other terms."""
    place, between = np.divmod(terms[:, CUT], CUTS[0])
    shares = basis.cut_shares[basis.main[terms[:, FEATURES.start]], place - 1]
    shares = np.where((between > 0) | (shares == 0), 1 / FINE_CUTS, shares)
    return np.log(np.where(terms[:, SHAPE] == STEP, shares, 1))


def _steps(basis: Basis, features: np.ndarray) -> np.ndarray:
    which, cuts = np.nonzero(basis.cut_shares[basis.main[features]])
    return steps_on(features[which], CUTS[cuts])


def _rows(shape: int, cuts: int | np.ndarray, features: np.ndarray) -> np.ndarray:
    terms = np.full((len(features), FEATURES.start + MAX_ORDER), -1)
    terms[:, SHAPE], terms[:, CUT] = shape, cuts
    terms[:, FEATURES][:, : features.shape[1]] = features
    return terms
