"""Fast, approximate scans that nominate terms. They are matrix products with a residual."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from benchbed.plugins.methods.sieve.basis.base import Basis
from benchbed.plugins.methods.sieve.basis.exact import ExactBasis
from benchbed.plugins.methods.sieve.basis.layers import DEGREES
from benchbed.plugins.methods.sieve.prior import Prior
from benchbed.plugins.methods.sieve.settings import ExactScanSettings, ScreenSettings

#: Of a residual with many classes, pairs and triples are scanned against this many directions.
MAX_OUTPUTS = 4
#: Rare values are clipped here, or their coincidences would crowd out real terms.
SCAN_CLIP = 3.0

#: Features, of shape (nominees, order), and the degree at which they were found.
Nominees = tuple[np.ndarray, int]
#: Sets of features, each with its strength: roughly a normal deviate.
_Scored = Iterator[tuple[float, frozenset[int]]]


def scan_singles(
    basis: ExactBasis, prior: Prior, outputs: np.ndarray, degrees: tuple[int, ...] = DEGREES
) -> np.ndarray:
    """(features,) the approximate log Bayes factor of each alone, against unit `outputs`."""
    values = basis.values[: degrees[-1]]
    products = values.reshape(-1, basis.n_rows) @ outputs.T.astype(np.float32)
    return best_log_bf(basis, prior, products.reshape(*values.shape[:2], len(outputs)), degrees)


def best_log_bf(
    basis: Basis, prior: Prior, products: np.ndarray, degrees: tuple[int, ...]
) -> np.ndarray:
    """(features,) at the best of `degrees`, from (layers, columns, outputs) normal deviates."""
    layers = np.array(degrees) - 1
    chi_square = basis.by_feature(np.square(products).sum(axis=2, dtype=np.float64))[layers]
    dof = np.maximum(basis.widths[layers] * products.shape[2], 1)
    return np.asarray(prior.log_bayes_factor(chi_square, dof).max(axis=0))


@dataclass(frozen=True, eq=False)
class _Side:
    """The functions of some features, as one side of a matrix product."""

    features: np.ndarray
    #: The number of functions of each feature.
    widths: np.ndarray
    functions: np.ndarray

    @classmethod
    def of(cls, basis: Basis, features: np.ndarray, degree: int) -> Self:
        functions = basis.stack(features, degree)
        np.clip(functions, -SCAN_CLIP, SCAN_CLIP, out=functions)
        return cls(features, basis.widths[degree - 1, features], functions)

    @classmethod
    def for_products(cls, basis: Basis, features: np.ndarray) -> Self:
        """Lines, and a parabola for a feature of three values, such as a genotype."""
        both = cls.of(basis, features, 2)
        lines, is_ternary = basis.widths[0, features], both.widths == basis.widths[2, features]
        columns = basis.columns_of(features)
        positions, degrees = np.nonzero(basis.exists[:2, columns].T)
        kept = (degrees == 0) | np.isin(basis.feature_of[columns[positions]], features[is_ternary])
        return cls(features, np.where(is_ternary, both.widths, lines), both.functions[kept])

    def __getitem__(self, part: slice) -> Self:
        start, widths = self.widths[: part.start].sum(), self.widths[part]
        return type(self)(self.features[part], widths, self.functions[start : start + widths.sum()])

    def total(self, squares: np.ndarray, axis: int) -> np.ndarray:
        """Sum over each feature's functions."""
        if len(self.functions) == len(self.features):
            return squares
        return np.add.reduceat(squares, self.widths.cumsum() - self.widths, axis=axis)


class ProductScan:
    """`tiles` are the functions on the two sides of one matrix product, which bound its memory."""

    def __init__(
        self,
        basis: ExactBasis,
        prior: Prior,
        settings: ScreenSettings,
        limits: ExactScanSettings,
        tiles: tuple[int, int] = (512, 1024),
    ) -> None:
        self._basis, self._prior, self._settings, self._limits = basis, prior, settings, limits
        self._left_tile, self._right_tile = tiles

    def partners(self, outputs: np.ndarray, anchors: np.ndarray) -> Iterator[Nominees]:
        """Pairs of an anchor, and triples of two, with any feature."""
        basis, outputs, among = self._basis, _leading(outputs), self._basis.candidates
        for degree in DEGREES[:-1]:
            known = _Side.of(basis, anchors, degree)
            # Built a tile at a time, since all of them would copy the whole basis.
            parts = _tiles(basis.widths[degree - 1, among], self._right_tile)
            sides = (_Side.of(basis, among[part], degree) for part in parts)
            pairs = (pair for side in sides for pair in self._pairs(known, side, outputs))
            yield self._best(pairs, 2, degree)
        known, every = _Side.of(basis, anchors, 1), _Side.of(basis, among, 1)
        yield self._best(self._triples(known, len(anchors), every, outputs), 3, 1)

    def everything(self, outputs: np.ndarray, anchors: np.ndarray) -> Iterator[Nominees]:
        """Products of features that may show nothing alone."""
        order = self._most_promising_first(outputs, anchors)
        basis, outputs = self._basis, _leading(outputs)
        every = _Side.of(basis, order, 1)
        yield self._best(self._pairs(every, None, outputs), 2, 1)
        side = _Side.for_products(basis, order)
        degree = 1 if len(side.functions) == len(every.functions) else 2
        count = self._limits.triple_width**3 // (len(side.functions) ** 2 * degree)
        yield self._best(self._triples(side, count, None, outputs), 3, degree)
        count = int(np.searchsorted(side.widths.cumsum(), self._limits.quadruple_width, "right"))
        yield self._best(_quadruples(side[0:count], outputs), 4, degree)
        for degree in DEGREES[1:]:
            fitting = order[basis.widths[degree - 1, order].cumsum() <= self._limits.curved_width]
            side = _Side.of(basis, fitting, degree)
            yield self._best(self._pairs(side, None, outputs), 2, degree)

    def _most_promising_first(self, outputs: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """A feature that acts only with others often still changes the residual's spread."""
        spread = np.linalg.norm(outputs, axis=0, keepdims=True)
        spread -= spread.mean()
        spread /= np.linalg.norm(spread) + 1e-6
        basis = self._basis
        log_bf = np.maximum(*(scan_singles(basis, self._prior, each) for each in (outputs, spread)))
        # A chosen feature shows nothing against the residual, yet is as likely as any to interact.
        log_bf[anchors] = np.maximum(log_bf[anchors], np.log(len(log_bf)))
        return basis.candidates[np.argsort(-log_bf[basis.candidates])]

    def _pairs(self, left: _Side, right: _Side | None, outputs: np.ndarray) -> _Scored:
        """The strongest pairs, from X' diag(residual) X. With no `right`, those within `left`."""
        # A tile on the diagonal does half its work twice, so a narrow side gets smaller tiles.
        size = min(max(len(left.functions) // 8, 128), self._left_tile)
        for part in _tiles(left.widths, size):
            tile, others = left[part], right or left[part.start :]
            weighted = tile.functions * outputs[:, None]
            weighted /= np.sqrt(np.vecdot(weighted, weighted) + np.float32(1e-20))[..., None]
            for other_part in _tiles(others.widths, self._right_tile):
                yield from _strongest(tile, others[other_part], weighted, self._settings.nominees)

    def _triples(
        self, side: _Side, count: int, third: _Side | None, outputs: np.ndarray
    ) -> _Scored:
        """One of the first `count` of `side`, a later one, and one of `third` or a later still."""
        for position, feature in enumerate(side.features[:count].tolist()):
            functions = side[position : position + 1].functions[-MAX_OUTPUTS:]
            weighted = (functions[:, None] * outputs).reshape(-1, outputs.shape[1])
            for strength, pair in self._pairs(side[position + 1 :], third, weighted):
                if feature not in pair:
                    yield strength, pair | {feature}

    def _best(
        self, found: Iterable[tuple[float, frozenset[int]]], order: int, degree: int
    ) -> Nominees:
        settings = self._settings
        count = settings.nominees if (order, degree) == (2, 1) else settings.curved_nominees
        # A triple can be found in three ways.
        strongest = heapq.nlargest(3 * count, found, key=lambda scored: scored[0])
        distinct = [*dict.fromkeys(features for _, features in strongest)][:count]
        return np.array([sorted(features) for features in distinct], int).reshape(-1, order), degree


def _quadruples(side: _Side, outputs: np.ndarray) -> _Scored:
    """For each function as the second of four, the strongest product, from pairs times pairs."""
    functions, owners = side.functions, np.repeat(side.features, side.widths)
    third, fourth = np.nonzero(np.triu(owners[:, None] != owners))
    pairs = functions[third] * functions[fourth]
    ends = np.repeat(side.widths.cumsum(), side.widths)
    for second, start in enumerate(ends - np.repeat(side.widths, side.widths)):
        later = np.searchsorted(third, ends[second])
        if start and later < len(pairs):
            weighted = functions[:start] * (functions[second] * outputs[:, None])
            weighted /= np.sqrt(np.vecdot(weighted, weighted) + np.float32(1e-20))[..., None]
            squares = np.square(weighted @ pairs[later:].T).sum(axis=0)
            first, pair = np.unravel_index(squares.argmax(), squares.shape)
            members = owners[[first, second, third[later + pair], fourth[later + pair]]]
            yield float(np.sqrt(squares[first, pair])), frozenset(members.tolist())


def _tiles(widths: np.ndarray, size: int) -> list[slice]:
    step = max(1, size // int(widths.max(initial=1)))
    return [slice(start, start + step) for start in range(0, len(widths), step)]


def _strongest(left: _Side, right: _Side, weighted: np.ndarray, count: int) -> _Scored:
    """`weighted` is (outputs, `left`'s functions, rows)."""
    squares = weighted[0] @ right.functions.T
    squares *= squares
    for layer in weighted[1:]:
        squares += np.square(layer @ right.functions.T)
    totals = right.total(left.total(squares, 0), 1)
    _, rows, columns = np.intersect1d(left.features, right.features, True, return_indices=True)
    totals[rows, columns] = 0
    if np.ptp(right.widths):
        dof = np.outer(left.widths * len(weighted), right.widths)
        partners = (np.sqrt(totals) - np.sqrt(dof)).argmax(axis=1)
    else:
        partners = totals.argmax(axis=1)
    dof = left.widths * len(weighted) * right.widths[partners]
    strength = np.sqrt(totals[np.arange(len(totals)), partners]) - np.sqrt(dof)
    for row in np.argsort(-strength)[:count]:
        pair = frozenset({int(left.features[row]), int(right.features[partners[row]])})
        if len(pair) == 2:
            yield float(strength[row]), pair


def _leading(outputs: np.ndarray) -> np.ndarray:
    return outputs[-MAX_OUTPUTS:].astype(np.float32)
