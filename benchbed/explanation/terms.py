"""The regression's terms, and their columns."""

from collections.abc import Mapping
from functools import cached_property, reduce
from typing import Literal, NamedTuple

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.design import as_ranks, cluster_sums
from benchbed.explanation.coding import Coding, Number, coding_of
from benchbed.results.explanation import Scope

#: A column with less of its variance within groups, or between them, has no effect there.
_LEAST_SHARE = 1e-3
#: The most functions of one feature in a product.
_MAX_FACTORS = 8
#: A bend between groups has one function for so many groups.
_GROUPS_PER_BEND = 10
_HARMONICS = 3
#: The key of the order's coding, among those of the features.
_TIME = -1

#: A value for each of some features.
Setting = Mapping[int, float]


class Term(NamedTuple):
    #: `line`: a slope, or levels. `bend`: a spline beside it. `step`: being above `at`. `product`:
    #: of lines. `surface`: of lines and bends. Of the order in time, with no feature: `trend`, a
    #: spline, and `season`, waves with the period `at`.
    kind: Literal["line", "bend", "step", "product", "surface", "trend", "season"]
    features: tuple[int, ...]
    at: float = 0.0
    #: `between` is the group's mean of the columns, and `within` is what that leaves (Mundlak).
    scope: Scope = "overall"


class Basis:
    """The columns of any term, in the rows of `data`."""

    def __init__(self, data: Encoded, codings: dict[int, Coding] | None = None) -> None:
        self.data, self.codings = data, {} if codings is None else codings
        self.cases = data.schema.task.effective_size(data.y)
        self.groups = None if data.design.groups is None else as_ranks(data.design.groups)
        self._columns: dict[Term, np.ndarray] = {}

    @cached_property
    def weights(self) -> np.ndarray:
        return self.data.design.row_weights(len(self.data.y))

    @cached_property
    def n_groups(self) -> int:
        return 0 if self.groups is None else int(self.groups.max()) + 1

    def coding(self, feature: int) -> Coding:
        if feature not in self.codings:
            self.codings[feature] = coding_of(self.data, feature, self.cases)
            if self.groups is not None and not self.varies_within(feature):
                cases = min(self.cases, self.n_groups)
                self.codings[feature] = coding_of(self.data, feature, cases)
        return self.codings[feature]

    def columns(self, term: Term) -> np.ndarray:
        if term in self._columns:
            return self._columns[term]
        if not term.features:
            columns = self._in_time(term)
        elif term.scope == "overall":
            columns = self.evaluate(term)
        else:
            whole = self.columns(term._replace(scope="overall"))
            columns = self.group_means(whole)
            if term.scope == "within":
                columns = whole - columns
            elif term.kind == "bend":
                columns = columns[:, : max(self.n_groups // _GROUPS_PER_BEND, 1)]
        if len(term.features) == 1:  # Products are many, and most are tried once.
            self._columns[term] = columns
        return columns

    def _in_time(self, term: Term) -> np.ndarray:
        assert self.data.design.order is not None
        time = self.data.design.order.astype(float)
        if term.kind == "season":
            harmonics = np.arange(1, min(int(term.at / 2), _HARMONICS) + 1)
            angles = np.outer(2 * np.pi * time / term.at, harmonics)
            return np.hstack([np.cos(angles), np.sin(angles)])
        if _TIME not in self.codings:
            self.codings[_TIME] = Number(time, self.weights, min(self.cases, len(np.unique(time))))
        return np.hstack([self.codings[_TIME].line(time), self.codings[_TIME].bends(time)])

    def evaluate(
        self, term: Term, setting: Setting | None = None, rows: slice = slice(None)
    ) -> np.ndarray:
        """Overall, in those rows, with some features set. One row stands for all if all are set."""
        setting, feature = setting or {}, term.features[0]
        if len(term.features) > 1:
            return reduce(
                _row_products, (self._factor(term, j, setting, rows) for j in term.features)
            )
        own = (
            np.array([setting[feature]]) if feature in setting else self.data.column(feature)[rows]
        )
        coding = self.coding(feature)
        if term.kind == "step":
            assert isinstance(coding, Number)
            return coding.step(own, term.at)
        return coding.bends(own) if term.kind == "bend" else coding.line(own)

    def _factor(self, term: Term, feature: int, setting: Setting, rows: slice) -> np.ndarray:
        def first(kind: Literal["line", "bend"], count: int) -> np.ndarray:
            own = Term(kind, (feature,))
            columns = self.evaluate(own, setting) if feature in setting else self.columns(own)[rows]
            return columns[:, :count]

        line = first("line", 1 if isinstance(self.coding(feature), Number) else _MAX_FACTORS)
        if term.kind == "product":
            return line
        return np.hstack([line, first("bend", 2 if len(term.features) == 2 else 1)])

    def between_share(self, feature: int) -> float:
        """Of the variance of its line, the share that lies between groups."""
        line = self.columns(term := Term("line", (feature,)))
        means = self.columns(term._replace(scope="between"))
        return float(np.sum(self.weights @ means**2) / (np.sum(self.weights @ line**2) or 1))

    def varies_within(self, feature: int) -> bool:
        return self.between_share(feature) < 1 - _LEAST_SHARE

    def varies_between(self, feature: int) -> bool:
        return self.between_share(feature) > _LEAST_SHARE

    def group_means(self, columns: np.ndarray) -> np.ndarray:
        weights = self.weights[:, None]
        means = cluster_sums(weights * columns, self.groups) / cluster_sums(weights, self.groups)
        return np.asarray(means[self.groups])


def _row_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    products = left[:, :, None] * right[:, None, :]
    return products.reshape(len(products), -1)
