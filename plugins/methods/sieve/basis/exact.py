"""The basis of a short table: every layer's value on every row."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from benchbed.compiled import bare_kernel
from benchbed.linalg import orthonormal
from benchbed.plugins.methods.sieve.basis.base import ALL_ROWS, Basis, Rows, originals
from benchbed.plugins.methods.sieve.basis.layers import (
    CUTS,
    NORMAL_SCORE,
    QUANTILE,
    RANK_CURVE,
    RAW,
    VALUE_CURVE,
    layers_of,
    rank_scores,
    shares_of_cuts,
)
from benchbed.plugins.methods.sieve.terms import SHAPES, STEP, factors_of

#: Cells that are worked on at once: of the table, and of terms' functions.
CELLS_PER_CHUNK, CELLS_PER_BATCH = 2**16, 2**18


class Expansion(NamedTuple):
    """`Functions`, held in memory and centred."""

    terms: np.ndarray
    widths: np.ndarray
    #: (functions, rows), float32.
    values: np.ndarray

    def at(self, rows: Rows) -> np.ndarray:
        return self.values[:, rows].astype(np.float64, order="C")

    def only(self, held: np.ndarray) -> "Expansion":
        own = np.repeat(held, self.widths)
        return Expansion(self.terms[held], self.widths[held], self.values[own])

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        return np.asarray(coefficients.T @ self.values)


class ExactBasis(Basis):
    """`values` is (layers, columns, rows). A layer is all zeros if its column has too few values.

    If these are some rows of `whole`, that gives the correlations, since two rare values seldom
    meet in a sample.
    """

    def __init__(
        self,
        values: np.ndarray,
        feature_of: np.ndarray,
        exists: np.ndarray,
        cut_shares: np.ndarray,
        original: np.ndarray,
        whole: Basis | None = None,
    ) -> None:
        super().__init__(values.shape[2], feature_of, exists, cut_shares, original)
        self.values, self._whole = values, whole
        self.block_rows, self.spread = self.n_rows, map

    @classmethod
    def of(cls, X: np.ndarray, feature_of: np.ndarray) -> Self:
        n_rows, n_columns = X.shape
        values = np.empty((QUANTILE + 1, n_columns, n_rows), np.float32)
        cut_shares = np.empty((n_columns, len(CUTS)))
        # Twice a row's mid-rank is a whole number, so its scores are looked up.
        scores = rank_scores(np.arange(2 * n_rows + 1) / (2 * n_rows))
        step = max(1, CELLS_PER_CHUNK // n_rows)
        for start in range(0, n_columns, step):
            chunk = slice(start, start + step)
            columns = np.ascontiguousarray(X[:, chunk].T)
            halves, counts = np.empty(columns.shape, int), np.ones(columns.shape)
            _fill_halves(columns, np.argsort(columns, axis=1), halves)
            values[:, chunk] = layers_of(columns, scores[:, halves], counts)
            cut_shares[chunk] = shares_of_cuts(values[QUANTILE, chunk], counts)
        basis = cls(
            values, feature_of, np.any(values, axis=2), cut_shares, originals(X, feature_of)
        )
        for j in np.flatnonzero(basis.is_categorical & (np.diff(basis.starts) > 1)).tolist():
            basis._decorrelate(slice(basis.starts[j], basis.starts[j + 1]))
        return basis

    def evaluate(self, terms: np.ndarray) -> Expansion:
        none = Expansion(terms[:0], np.empty(0, int), np.empty((0, self.n_rows), np.float32))
        return Expansion(*map(np.concatenate, zip(none, *self.batches(terms), strict=True)))

    def batches(self, terms: np.ndarray) -> Iterator[Expansion]:
        """`evaluate`, a part at a time."""
        for batch in factors_of(self, terms, max(CELLS_PER_BATCH // self.n_rows, 1)):
            values = self.layers(batch.layers[0], batch.columns[0])
            for layers, columns in zip(batch.layers[1:], batch.columns[1:], strict=True):
                values *= self.layers(layers, columns)
            if batch.shape.squared:
                values *= values
            if batch.shape == SHAPES[STEP]:
                np.greater(values, batch.cuts.astype(np.float32)[:, None], out=values)
            scaled = _scaled(values, batch.widths, batch.variances)
            yield Expansion(batch.terms, batch.widths, scaled)

    def layers(self, layers: np.ndarray, columns: np.ndarray, rows: Rows = ALL_ROWS) -> np.ndarray:
        return np.asarray(self.values[layers, columns][:, rows])

    def correlations(self, features: np.ndarray, others: np.ndarray) -> np.ndarray:
        if self._whole:
            return self._whole.correlations(features, others)
        return np.asarray(self.stack(features, 1) @ self.stack(others, 1).T / self.n_rows)

    def tail_rows(self, rng: np.random.Generator) -> np.ndarray:
        return np.ones(self.n_rows, bool)

    def _decorrelate(self, columns: slice) -> None:
        directions = orthonormal(self.values[0, columns].astype(np.float64))
        for layer in (RANK_CURVE[0], VALUE_CURVE[0], RAW, NORMAL_SCORE):
            functions = self.values[layer, columns]
            functions[:] = 0
            functions[: len(directions)] = directions * np.sqrt(self.n_rows)
            self.exists[layer, columns] = functions.any(axis=1)


def _scaled(functions: np.ndarray, widths: np.ndarray, variances: np.ndarray) -> np.ndarray:
    functions -= functions.mean(axis=1, keepdims=True)
    squares = variances * np.vecdot(functions, functions) / functions.shape[1]
    totals = np.repeat(np.add.reduceat(squares, widths.cumsum() - widths), widths)
    # A product of two rare values may be constant, and must not be blown up.
    functions *= np.sqrt(variances / np.maximum(totals, 1e-3)).astype(np.float32)[:, None]
    return functions


@bare_kernel
def _fill_halves(columns: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    """Twice each value's mid-rank, less 1."""
    for j in range(len(columns)):
        start, n_rows = 0, columns.shape[1]
        for end in range(1, n_rows + 1):
            if end == n_rows or columns[j, order[j, end]] != columns[j, order[j, start]]:
                for place in range(start, end):
                    out[j, order[j, place]] = start + end
                start = end
