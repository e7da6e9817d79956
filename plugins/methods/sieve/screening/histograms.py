"""A residual's products with any function, from its sums over the bins of one to four columns."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from benchbed.compiled import bare_kernel
from benchbed.plugins.methods.sieve.basis.binned import BINS, BinnedBasis
from benchbed.plugins.methods.sieve.basis.layers import DEGREES, FINE_CUTS, QUANTILE
from benchbed.plugins.methods.sieve.basis.lookups import Lookups
from benchbed.plugins.methods.sieve.prior import Prior
from benchbed.plugins.methods.sieve.screening.scan import (
    MAX_OUTPUTS,
    SCAN_CLIP,
    Nominees,
    best_log_bf,
)
from benchbed.plugins.methods.sieve.settings import BinnedScanSettings

#: For one to four columns, the bits of a bin that are dropped, which leaves 2,048 cells,
#: 64², 16³ and 8⁴.
SHIFTS = {1: 0, 2: 5, 3: 7, 4: 8}


class Histograms:
    """Of `scores` (outputs, rows), which sum to 0, and are standard normal along any function."""

    def __init__(self, basis: BinnedBasis, scores: np.ndarray, limits: BinnedScanSettings) -> None:
        self._basis, self._scores, self._limits = basis, scores.astype(np.float32), limits
        self._singles = np.stack([*basis.spread(self._sums, np.arange(len(basis.codes))[:, None])])
        self._coarse = {order: _coarse_tables(basis, SHIFTS[order]) for order in (2, 3, 4)}
        self._known: dict[tuple[int, ...], np.ndarray] = {}

    def products(self, batch: Lookups) -> np.ndarray:
        """(functions, outputs): exact for one feature, and close for several."""
        layers, columns = batch.factors.layers, batch.factors.columns
        if len(columns) == 1:
            products = np.vecdot(self._singles[columns[0]], batch.tables[:, None])
        else:
            keys, which = np.unique(columns, axis=1, return_inverse=True)
            products = self._of_layers(keys.T)[which.ravel(), *layers]
        return np.asarray(products * batch.scales[:, None])

    def marginal_log_bf(self, prior: Prior) -> np.ndarray:
        """(features,) the approximate log Bayes factor of each alone."""
        products = np.einsum("lcb,ckb->lck", self._basis.tables[: DEGREES[-1]], self._singles)
        return best_log_bf(self._basis, prior, products, DEGREES)

    def best_cuts(self, features: np.ndarray) -> np.ndarray:
        """For each of `features`, the cut of the step that follows the scores best."""
        columns = self._basis.main[features]
        below = self._basis.shares[columns].cumsum(axis=1, dtype=np.float64)
        gains = np.square(self._singles[columns].cumsum(axis=2)).sum(axis=1)
        gains /= (below * (1 - below)).clip(1 / FINE_CUTS)
        cuts = below[np.arange(len(columns)), gains.argmax(axis=1)] * FINE_CUTS
        return np.asarray(cuts.round().astype(int).clip(1, FINE_CUTS - 1))

    def scan(self, ranked: np.ndarray, n_nominees: int) -> Iterator[Nominees]:
        """The strongest pairs and triples, for features `ranked` from the most promising."""
        yield from self._straight(ranked, n_nominees)
        basis = self._basis
        count = int(self._limits.curved_features * min(MAX_OUTPUTS / len(self._scores), 1) ** 0.5)
        numbers = np.sort(ranked[~basis.is_categorical[ranked]][:count])[::-1]
        if len(numbers) > 1:
            pairs = np.array([*combinations(numbers, 2)])
            squares = np.square(self._of_layers(basis.main[pairs])).sum(axis=3)
            for degree in DEGREES[1:]:
                statistic = squares[:, :degree, :degree].sum(axis=(1, 2))
                yield pairs[np.argsort(-statistic)[: n_nominees // 3]], degree

    def _straight(self, ranked: np.ndarray, n_nominees: int) -> Iterator[Nominees]:
        """From X' diag(scores) X, with the products of leading features as further columns."""
        basis, scores = self._basis, self._scores[-MAX_OUTPUTS:]
        columns = basis.columns_of(ranked)
        tripled = basis.main[ranked[: self._limits.tripled_features]]
        leading = np.flatnonzero(np.isin(columns, tripled))
        first, second = leading[np.array(np.triu_indices(len(leading), 1))]
        paired = min(len(columns), self._limits.paired_columns)

        def products(rows: slice) -> np.ndarray:
            ranks = basis.layers(np.zeros_like(columns), columns, rows)
            np.clip(ranks, -SCAN_CLIP, SCAN_CLIP, out=ranks)
            left = np.vstack([ranks[:paired], ranks[first] * ranks[second]])
            return np.stack([left @ (ranks * score[rows]).T for score in scores])

        squares = np.square(sum(basis.spread(products, basis.blocks()))).sum(axis=0)
        features = basis.feature_of[columns]
        for members, part in (
            (features[:paired, None], squares[:paired]),
            (features[np.column_stack([first, second])], squares[paired:]),
        ):
            part[(members[:, :, None] == features).any(axis=1)] = 0
            best = np.argsort(-part.max(axis=1))[: n_nominees // members.shape[1] ** 2]
            yield np.column_stack([members[best], features[part[best].argmax(axis=1)]]), 1

    def _of_layers(self, keys: np.ndarray) -> np.ndarray:
        """(`keys`, layers, ..., layers, outputs) for each row of two to four columns."""
        tables = self._coarse[keys.shape[1]]

        def project(key: tuple[int, ...]) -> np.ndarray:
            sums = self._sums(np.array(key))
            for column in key:
                # The leading axis of cells becomes the last one of layers.
                sums = sums.reshape(len(sums), tables.shape[2], -1).mT @ tables[column].T
            return sums.reshape(len(sums), -1).T.reshape(*[QUANTILE] * len(key), -1)

        wanted = [*map(tuple, keys.tolist())]
        new = [key for key in wanted if key not in self._known]
        self._known.update(zip(new, self._basis.spread(project, new), strict=True))
        return np.stack([self._known[key] for key in wanted])

    def _sums(self, columns: np.ndarray) -> np.ndarray:
        """(outputs, cells)."""
        shift = SHIFTS[len(columns)]
        sums = np.zeros((len(self._scores), (BINS >> shift) ** len(columns)), np.float32)
        cells = np.empty(BINS, np.uint16)
        _add_up(self._basis.codes, columns, shift, self._scores, cells, sums)
        return sums


def _coarse_tables(basis: BinnedBasis, shift: int) -> np.ndarray:
    """(columns, layers, cells) each function's mean over the rows of a cell."""
    shares = basis.shares.reshape(len(basis.shares), -1, 2**shift)
    tables = basis.tables[:QUANTILE].reshape(QUANTILE, *shares.shape)
    means = np.einsum("lcij,cij->cli", tables, shares)
    return np.asarray(means / shares.sum(axis=2).clip(1e-12)[:, None])


@bare_kernel
def _add_up(
    codes: np.ndarray,
    columns: np.ndarray,
    shift: int,
    scores: np.ndarray,
    cells: np.ndarray,
    sums: np.ndarray,
) -> None:
    dropped, levels = np.uint16(shift), np.uint16(BINS >> shift)
    for start in range(0, codes.shape[1], len(cells)):
        size = min(len(cells), codes.shape[1] - start)
        for i in range(size):
            cells[i] = 0
        for column in columns:
            own = codes[column, start:]
            for i in range(size):
                cells[i] = cells[i] * levels + (own[i] >> dropped)
        for k in range(len(scores)):
            score, total = scores[k, start:], sums[k]
            for i in range(size):
                total[cells[i]] += score[i]
