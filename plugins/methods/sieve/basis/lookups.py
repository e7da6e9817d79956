"""The functions of terms, as lookups that give the same values on any block of rows."""

from typing import NamedTuple, Self

import numpy as np

from benchbed.compiled import bare_kernel
from benchbed.plugins.methods.sieve.terms import Factors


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
    def of(cls, factors: Factors, layers: np.ndarray, bin_shares: np.ndarray) -> Self:
        """`layers` is (layers, columns, bins), and `bin_shares` the rows in each, as shares."""
        tables = layers.reshape(-1, layers.shape[2])
        rows = factors.layers * len(bin_shares) + factors.columns
        squares = factors.variances
        if factors.shape.order == 1:
            tables, shares = tables[rows[0]], bin_shares[factors.columns[0]]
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
