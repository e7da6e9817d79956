"""Compare methods over data sets. One result feeds the text, the tables and the diagram."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from benchbed.analysis.statistics.friedman import (
    Friedman,
    critical_difference,
    friedman,
    nemenyi_p_values,
    rank_rows,
)
from benchbed.analysis.statistics.pairwise import equivalence_p_value, holm, wilcoxon_p_value
from benchbed.analysis.statistics.ties import without_rounding_error

#: Pairs grow with the square of the methods, and Holm's correction leaves them no power.
MAX_PAIRED_METHODS = 40


@dataclass(frozen=True)
class Pair:
    """Two methods; `first` has the better mean rank."""

    first: str
    second: str
    #: The mean of first - second, in the metric's own direction.
    difference: float
    wins: int
    ties: int
    losses: int
    nemenyi_p_value: float | None
    wilcoxon_p_value: float
    holm_p_value: float
    #: With Holm's correction.
    equivalence_p_value: float
    #: The method shown to be better, if either.
    better: str | None
    equivalent: bool

    @property
    def worse(self) -> str:
        return self.second if self.better == self.first else self.first


@dataclass(frozen=True, eq=False)
class Comparison:
    #: The complete table that was tested: a row per data set, the best method first.
    scores: pd.DataFrame
    lower_is_better: bool
    alpha: float
    margin: float
    dropped_methods: Sequence[str]
    dropped_datasets: Sequence[str]
    #: Best first.
    mean_ranks: Mapping[str, float]
    #: None with fewer than three methods or two data sets.
    friedman: Friedman | None = None
    critical_difference: float | None = None
    pairs: Sequence[Pair] = ()

    @property
    def methods_differ(self) -> bool:
        """Whether Friedman's test rejects, and so permits claims about pairs."""
        return self.friedman is not None and self.friedman.deciding_p_value <= self.alpha

    def outranks(self, pair: Pair) -> bool:
        """Whether Nemenyi's test, once permitted, puts `pair.first` ahead."""
        p = pair.nemenyi_p_value
        return self.methods_differ and p is not None and p <= self.alpha

    @property
    def averages(self) -> pd.DataFrame:
        """Each method's `mean` and `median` over the data sets."""
        return self.scores.agg(["mean", "median"]).T

    def cliques(self) -> list[tuple[int, int]]:
        """The longest runs of methods, by position in `mean_ranks`, that are not told apart."""
        ranks = np.array(list(self.mean_ranks.values()))
        if self.critical_difference is None or not self.methods_differ:
            return [(0, len(ranks) - 1)]
        ends = np.searchsorted(ranks, ranks + self.critical_difference) - 1
        return [
            (start, int(end))
            for start, end in enumerate(ends)
            if end > start and (start == 0 or end > ends[start - 1])
        ]


def compare(
    scores: pd.DataFrame, *, lower_is_better: bool, alpha: float, margin: float
) -> Comparison:
    """Test a table with a row per data set and a column per method. NaN is missing.

    A method that lacks more than half of the data sets is left out; then so is every data set
    that still has a gap. Nothing is imputed.
    """
    scores = scores.astype(float).rename(index=str, columns=str)
    present = np.isfinite(scores.to_numpy())
    usable = present.any(axis=1)
    methods = present.any(axis=0) & (2 * present.sum(axis=0) >= usable.sum())
    datasets = present[:, methods].all(axis=1) & usable & methods.any()
    complete = scores.loc[datasets, methods]
    result = Comparison(
        complete,
        lower_is_better,
        alpha,
        margin,
        dropped_methods=list(scores.columns[~methods]),
        dropped_datasets=list(scores.index[~datasets]),
        mean_ranks={},
    )
    if complete.empty:
        return result

    n, k = complete.shape
    ranks = rank_rows(complete.to_numpy() * (-1 if lower_is_better else 1))
    order = np.argsort(ranks.mean(axis=0), kind="stable")
    complete, ranks = complete.iloc[:, order], ranks[:, order]
    mean_ranks = dict(zip(complete.columns, ranks.mean(axis=0).tolist(), strict=True))
    result = replace(result, scores=complete, mean_ranks=mean_ranks)
    if n >= 2 and k >= 3:
        result = replace(
            result, friedman=friedman(ranks), critical_difference=critical_difference(n, k, alpha)
        )
    if n >= 2 and 2 <= k <= MAX_PAIRED_METHODS:
        result = replace(result, pairs=_pairs(result, ranks))
    return result


def _pairs(result: Comparison, ranks: np.ndarray) -> list[Pair]:
    n, k = ranks.shape
    names = list(result.scores.columns)
    columns = result.scores.to_numpy().T
    gains = -columns if result.lower_is_better else columns
    indices = list(combinations(range(k), 2))
    raw = [wilcoxon_p_value(gains[i], gains[j]) for i, j in indices]
    adjusted = holm(raw)
    alike = holm([equivalence_p_value(gains[i], gains[j], result.margin) for i, j in indices])
    gaps = np.array([(ranks[:, j] - ranks[:, i]).mean() for i, j in indices])
    nemenyi = nemenyi_p_values(gaps, n, k).tolist() if k >= 3 else [None]

    pairs, scale = [], np.abs(columns).max()
    for at, (i, j) in enumerate(indices):
        better = None
        if adjusted[at] <= result.alpha and (k == 2 or result.methods_differ):
            # Mean ranks depend on the other methods, so the pair's own ranks give the direction.
            gain = gains[i] - gains[j]
            signed_ranks = np.sign(gain) * rank_rows(-np.abs(gain)[None])[0]
            better = names[i] if signed_ranks.sum() > 0 else names[j]
        pairs.append(
            Pair(
                names[i],
                names[j],
                difference=float(without_rounding_error((columns[i] - columns[j]).mean(), scale)),
                wins=int((ranks[:, i] < ranks[:, j]).sum()),
                ties=int((ranks[:, i] == ranks[:, j]).sum()),
                losses=int((ranks[:, i] > ranks[:, j]).sum()),
                nemenyi_p_value=nemenyi[at],
                wilcoxon_p_value=raw[at],
                holm_p_value=float(adjusted[at]),
                equivalence_p_value=float(alike[at]),
                better=better,
                equivalent=bool(alike[at] <= result.alpha),
            )
        )
    return pairs
