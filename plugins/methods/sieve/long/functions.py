"""The functions of terms, as lookups that give the same values on any block of rows."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from benchbed.compiled import bare_kernel
from benchbed.plugins.methods.sieve.long.bins import BinnedBasis
from benchbed.plugins.methods.sieve.terms import Factors, factors_of

BATCH_SIZE = 128


class Lookups(NamedTuple):
    """The functions of terms of one shape: `scales` times a product of each factor's table."""

    factors: Factors
    #: (any, bins), and (order, functions) the row of it for each factor.
    tables: np.ndarray
    rows: np.ndarray
    #: (functions,). A term's mean square is 1: exactly for one feature, and for several if they
    #: are independent.
    scales: np.ndarray

    @classmethod
    def of(cls, basis: BinnedBasis, factors: Factors) -> Self:
        tables = basis.tables.reshape(-1, basis.tables.shape[2])
        rows = factors.layers * len(basis.codes) + factors.columns
        squares = factors.variances
        if factors.shape.order == 1:
            tables, shares = tables[rows[0]], basis.shares[factors.columns[0]]
            rows = np.arange(len(tables))[None]
            if factors.shape.squared:
                tables *= tables
            if factors.cuts.any():
                np.greater(tables, factors.cuts.astype(np.float32)[:, None], out=tables)
            tables -= np.vecdot(tables, shares)[:, None]
            squares = squares * np.vecdot(tables * shares, tables)
        widths = factors.widths
        totals = np.repeat(np.add.reduceat(squares, widths.cumsum() - widths), widths)
        return cls(factors, tables, rows, np.sqrt(factors.variances / np.maximum(totals, 1e-6)))

    def fill(self, codes: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Sets `out` (functions, rows) to their values on the rows with those `codes`."""
        _multiply(self.tables, self.rows, self.factors.columns, self.scales, codes, out)
        return out


def lookups(basis: BinnedBasis, terms: np.ndarray) -> Iterator[Lookups]:
    """Of `distinct` terms. Those that have no function are left out."""
    return (Lookups.of(basis, factors) for factors in factors_of(basis, terms, BATCH_SIZE))


def values_of(batches: list[Lookups], codes: np.ndarray) -> np.ndarray:
    """(functions, rows), float64."""
    ends = np.cumsum([0, *(len(batch.scales) for batch in batches)])
    out = np.empty((ends[-1], codes.shape[1]))
    for batch, start, end in zip(batches, ends, ends[1:], strict=False):
        batch.fill(codes, out[start:end])
    return out


@bare_kernel
def _multiply(
    tables: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    scales: np.ndarray,
    codes: np.ndarray,
    out: np.ndarray,
) -> None:
    for f in range(len(out)):
        values, scale = out[f], scales[f]
        table, own = tables[rows[0, f]], codes[columns[0, f]]
        for i in range(len(values)):
            values[i] = scale * table[own[i]]
        for factor in range(1, len(rows)):
            table, own = tables[rows[factor, f]], codes[columns[factor, f]]
            for i in range(len(values)):
                values[i] *= table[own[i]]
