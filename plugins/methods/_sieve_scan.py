"""Fast, approximate scans that nominate terms. Only the score test admits one."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from benchbed.plugins.methods._sieve_basis import DEGREES, Basis, Term

#: Functions on each side of a scan of curved pairs. The most promising features fill them.
CURVED_WIDTH = 1024
#: Triples of new features are searched in tables up to this wide.
TRIPLE_WIDTH = 256
#: Of a residual with many classes, pairs and triples are scanned against this many directions.
MAX_OUTPUTS = 4
#: Features on one side of a matrix product, which bounds its memory.
TILE = 256
#: Terms that one scan nominates.
NOMINEES = 4
#: Rare values are clipped here, or their coincidences would crowd out real terms.
CLIP = 3.0

_Scored = list[tuple[float, tuple[int, ...]]]


def scan_singles(basis: Basis, outputs: np.ndarray) -> np.ndarray:
    """Approximate -log p of each feature alone, shape (`DEGREES`, features)."""
    weights = basis.values.reshape(-1, basis.n_rows) @ outputs.T.astype(np.float32)
    squares = np.square(weights).sum(axis=1, dtype=np.float64).reshape(basis.values.shape[:2])
    layers = np.array(DEGREES) - 1
    statistic = basis.by_feature(squares)[layers]
    p = chdtrc(np.maximum(basis.widths[layers] * len(outputs), 1), statistic)
    return np.where(p > 0, -np.log(np.maximum(p, 1e-320)), statistic / 2)


def scan_partners(
    basis: Basis, outputs: np.ndarray, anchors: np.ndarray, among: np.ndarray
) -> Iterator[Term]:
    """Pairs of an anchor, and triples of two, with any feature `among`, which includes them."""
    outputs, anchors = _leading(outputs), np.sort(anchors)
    for degree in DEGREES:
        known, every = _Side(basis, anchors, degree), _Side(basis, among, degree)
        yield from _best(_pairs(known, every, outputs), degree)
        if degree == 1:
            yield from _best(_triples(known, known, every, outputs), degree)


def scan_strangers(basis: Basis, outputs: np.ndarray, singles: np.ndarray) -> Iterator[Term]:
    """Pairs and triples of features that show nothing alone. `singles` is from `scan_singles`."""
    outputs = _leading(outputs)
    every = _Side(basis, basis.candidates, 1)
    yield from _best(_pairs(every, every, outputs), 1)
    if len(basis.candidates) <= TRIPLE_WIDTH:
        yield from _best(_triples(every, every, every, outputs), 1)
    for degree, alone in zip(DEGREES[1:], singles[1:], strict=True):
        order = basis.candidates[np.argsort(-alone[basis.candidates])]
        fitting = basis.widths[degree - 1, order].cumsum() <= CURVED_WIDTH
        some = _Side(basis, np.sort(order[fitting]), degree)
        yield from _best(_pairs(some, some, outputs), degree)


class _Side:
    """The functions of some features, as one side of a matrix product."""

    def __init__(self, basis: Basis, features: np.ndarray, degree: int) -> None:
        self.features = features
        self.functions = basis.stack(features, degree)
        np.clip(self.functions, -CLIP, CLIP, out=self.functions)
        self.widths = basis.widths[degree - 1, features]
        self.starts = np.concatenate([[0], self.widths.cumsum()])

    def __getitem__(self, part: slice) -> "_Side":
        start, stop, _ = part.indices(len(self.features))
        side = object.__new__(_Side)
        side.features, side.widths = self.features[part], self.widths[part]
        side.functions = self.functions[self.starts[start] : self.starts[stop]]
        side.starts = self.starts[start : stop + 1] - self.starts[start]
        return side

    def total(self, squares: np.ndarray, axis: int) -> np.ndarray:
        if len(self.functions) == len(self.features):
            return squares
        return np.add.reduceat(squares, self.starts[:-1], axis=axis)


def _pairs(left: _Side, right: _Side, outputs: np.ndarray, skip: int = -1) -> _Scored:
    """The strongest pairs, from X' diag(residual) X. Left features up to `skip` are left out."""
    found: _Scored = []
    step = max(1, TILE // int(left.widths.max(initial=1)))
    for start in range(np.searchsorted(left.features, skip, "right"), len(left.features), step):
        tile, others = left[start : start + step], right[start if left is right else 0 :]
        squares = np.zeros((len(tile.functions), len(others.functions)), np.float32)
        for output in outputs:
            weighted = tile.functions * output
            weighted /= np.sqrt(np.vecdot(weighted, weighted) + np.float32(1e-20))[:, None]
            weights = weighted @ others.functions.T
            squares += np.square(weights, out=weights)
        strength = others.total(tile.total(squares, 0), 1)
        if strength.shape != squares.shape:
            # Roughly a normal deviate, so that blocks of different sizes compare.
            freedom = np.outer(tile.widths, others.widths) * len(outputs)
            strength = np.sqrt(strength) - np.sqrt(freedom)
        else:
            strength = np.sqrt(strength, out=strength)
            strength -= np.float32(np.sqrt(len(outputs)))
        strength[np.arange(len(strength)), np.searchsorted(others.features, tile.features)] = -9
        strength[:, others.features == skip] = -9
        partners, best = strength.argmax(axis=1), strength.max(axis=1)
        for row in np.argsort(-best)[: 2 * NOMINEES]:
            found.append((best[row], (tile.features[row], others.features[partners[row]])))
    return found


def _triples(first: _Side, left: _Side, right: _Side, outputs: np.ndarray) -> _Scored:
    found: _Scored = []
    for position, feature in enumerate(first.features):
        functions = first[position : position + 1].functions[-MAX_OUTPUTS:]
        weighted = (functions[:, None] * outputs).reshape(-1, outputs.shape[1])
        for strength, pair in _pairs(left, right, weighted, skip=feature):
            found.append((strength, (feature, *pair)))
    return found


def _best(found: _Scored, degree: int) -> list[Term]:
    terms: dict[Term, None] = {}
    for _, features in sorted(found, reverse=True):
        if len(set(features)) == len(features):
            terms[Term(tuple(sorted(map(int, features))), degree)] = None
        if len(terms) == NOMINEES:
            break
    return list(terms)


def _leading(outputs: np.ndarray) -> np.ndarray:
    return outputs[-MAX_OUTPUTS:].astype(np.float32)
