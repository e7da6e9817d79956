"""Fast, approximate scans that nominate terms. Only the chain gives one a probability."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from benchbed.plugins.methods.sieve.basis import DEGREES, Basis
from benchbed.plugins.methods.sieve.prior import log_bayes_factor

#: Functions on each side of a scan of curved pairs. The most promising features fill them.
CURVED_WIDTH = 1024
#: Every triple is searched in tables up to this wide. Wider tables get as much work, spent on
#: the triples that hold one of the most promising features.
TRIPLE_WIDTH = 256
#: Of a residual with many classes, pairs and triples are scanned against this many directions.
MAX_OUTPUTS = 4
#: Functions on the two sides of one matrix product, which bound its memory.
LEFT_TILE, RIGHT_TILE = 512, 1024
#: Terms that one scan nominates.
NOMINEES, CURVED_NOMINEES = 24, 4
#: Rare values are clipped here, or their coincidences would crowd out real terms.
CLIP = 3.0

#: Features, of shape (nominees, order), and the degree at which they were found.
Nominees = tuple[np.ndarray, int]
#: Sets of features, each with its strength: roughly a normal deviate.
_Scored = Iterator[tuple[float, frozenset[int]]]


def scan_singles(
    basis: Basis, outputs: np.ndarray, degrees: tuple[int, ...] = DEGREES
) -> np.ndarray:
    """The approximate log Bayes factor of each feature alone, shape (`degrees`, features)."""
    values = basis.values[: degrees[-1]]
    weights = values.reshape(-1, basis.n_rows) @ outputs.T.astype(np.float32)
    squares = np.square(weights).sum(axis=1, dtype=np.float64).reshape(values.shape[:2])
    layers = np.array(degrees) - 1
    statistic = basis.by_feature(squares)[layers]
    return log_bayes_factor(statistic, np.maximum(basis.widths[layers] * len(outputs), 1))


def scan_partners(basis: Basis, outputs: np.ndarray, anchors: np.ndarray) -> Iterator[Nominees]:
    """Pairs of an anchor, and triples of two, with any feature."""
    outputs, among = _leading(outputs), basis.candidates
    for degree in DEGREES[:-1]:
        known = _Side.of(basis, anchors, degree)
        # Built a tile at a time, since all of them would copy the whole basis.
        parts = _tiles(basis.widths[degree - 1, among], RIGHT_TILE)
        sides = (_Side.of(basis, among[part], degree) for part in parts)
        yield _best((pair for side in sides for pair in _pairs(known, side, outputs)), 2, degree)
    known = _Side.of(basis, anchors, 1)
    yield _best(_triples(known, len(anchors), _Side.of(basis, among, 1), outputs), 3, 1)


def scan_all(basis: Basis, outputs: np.ndarray, anchors: np.ndarray) -> Iterator[Nominees]:
    """Pairs and triples of features that may show nothing alone."""
    order = _most_promising_first(basis, outputs, anchors)
    outputs = _leading(outputs)
    every = _Side.of(basis, order, 1)
    yield _best(_pairs(every, None, outputs), 2, 1)
    count = TRIPLE_WIDTH**3 // len(every.functions) ** 2
    yield _best(_triples(every, count, None, outputs), 3, 1)
    for degree in DEGREES[1:]:
        fitting = order[basis.widths[degree - 1, order].cumsum() <= CURVED_WIDTH]
        yield _best(_pairs(_Side.of(basis, fitting, degree), None, outputs), 2, degree)


def _most_promising_first(basis: Basis, outputs: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """A feature that acts only with others often still changes the residual's spread."""
    spread = np.linalg.norm(outputs, axis=0, keepdims=True)
    spread -= spread.mean()
    spread /= np.linalg.norm(spread) + 1e-6
    promise = np.maximum(scan_singles(basis, outputs), scan_singles(basis, spread)).max(axis=0)
    # A chosen feature shows nothing against the residual, yet is as likely as any to interact.
    promise[anchors] = np.maximum(promise[anchors], np.log(len(promise)))
    return basis.candidates[np.argsort(-promise[basis.candidates])]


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
        np.clip(functions, -CLIP, CLIP, out=functions)
        return cls(features, basis.widths[degree - 1, features], functions)

    def __getitem__(self, part: slice) -> Self:
        start, widths = self.widths[: part.start].sum(), self.widths[part]
        return type(self)(self.features[part], widths, self.functions[start : start + widths.sum()])

    def total(self, squares: np.ndarray, axis: int) -> np.ndarray:
        """Sum over each feature's functions."""
        if len(self.functions) == len(self.features):
            return squares
        return np.add.reduceat(squares, self.widths.cumsum() - self.widths, axis=axis)


def _tiles(widths: np.ndarray, size: int) -> list[slice]:
    step = max(1, size // int(widths.max(initial=1)))
    return [slice(start, start + step) for start in range(0, len(widths), step)]


def _pairs(left: _Side, right: _Side | None, outputs: np.ndarray) -> _Scored:
    """The strongest pairs, from X' diag(residual) X. With no `right`, those within `left`."""
    # A tile on the diagonal does half its work twice, so a narrow side gets smaller tiles.
    for part in _tiles(left.widths, min(max(len(left.functions) // 8, 128), LEFT_TILE)):
        tile, others = left[part], right or left[part.start :]
        weighted = tile.functions * outputs[:, None]
        weighted /= np.sqrt(np.vecdot(weighted, weighted) + np.float32(1e-20))[..., None]
        for other_part in _tiles(others.widths, RIGHT_TILE):
            yield from _strongest(tile, others[other_part], weighted)


def _strongest(left: _Side, right: _Side, weighted: np.ndarray) -> _Scored:
    """`weighted` is (outputs, `left`'s functions, rows)."""
    squares = weighted[0] @ right.functions.T
    squares *= squares
    for layer in weighted[1:]:
        squares += np.square(layer @ right.functions.T)
    totals = right.total(left.total(squares, 0), 1)
    _, rows, columns = np.intersect1d(left.features, right.features, True, return_indices=True)
    totals[rows, columns] = 0
    if np.ptp(right.widths):
        freedom = np.outer(left.widths * len(weighted), right.widths)
        partners = (np.sqrt(totals) - np.sqrt(freedom)).argmax(axis=1)
    else:
        partners = totals.argmax(axis=1)
    freedom = left.widths * len(weighted) * right.widths[partners]
    strength = np.sqrt(totals[np.arange(len(totals)), partners]) - np.sqrt(freedom)
    for row in np.argsort(-strength)[:NOMINEES]:
        pair = frozenset({int(left.features[row]), int(right.features[partners[row]])})
        if len(pair) == 2:
            yield float(strength[row]), pair


def _triples(side: _Side, count: int, third: _Side | None, outputs: np.ndarray) -> _Scored:
    """One of the first `count` of `side`, a later one, and one of `third` or else a later still."""
    for position, feature in enumerate(side.features[:count].tolist()):
        functions = side[position : position + 1].functions[-MAX_OUTPUTS:]
        weighted = (functions[:, None] * outputs).reshape(-1, outputs.shape[1])
        for strength, pair in _pairs(side[position + 1 :], third, weighted):
            if feature not in pair:
                yield strength, pair | {feature}


def _best(found: Iterable[tuple[float, frozenset[int]]], order: int, degree: int) -> Nominees:
    count = NOMINEES if (order, degree) == (2, 1) else CURVED_NOMINEES
    # A triple can be found in three ways.
    strongest = heapq.nlargest(3 * count, found, key=lambda scored: scored[0])
    distinct = [*dict.fromkeys(features for _, features in strongest)][:count]
    return np.array([sorted(features) for features in distinct], int).reshape(-1, order), degree


def _leading(outputs: np.ndarray) -> np.ndarray:
    return outputs[-MAX_OUTPUTS:].astype(np.float32)
