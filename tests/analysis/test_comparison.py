import numpy as np
import pandas as pd
import pytest
import scikit_posthocs

from benchbed.analysis.statistics.comparison import compare


def run(scores, lower_is_better=False):
    return compare(pd.DataFrame(scores), lower_is_better=lower_is_better, alpha=0.05, margin=0.01)


def table(means, n=14, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.02, (n, len(means)))
    return pd.DataFrame(noise + means, columns=list("abcdefgh"[: len(means)]))


def test_holm_adjusted_pairs_match_scikit_posthocs():
    scores = table([0.9, 0.89, 0.87, 0.86])
    long = scores.melt()
    theirs = scikit_posthocs.posthoc_wilcoxon(
        long, "value", "variable", method="exact", p_adjust="holm"
    )
    pairs = run(scores).pairs
    assert len(pairs) == 6
    for pair in pairs:
        assert pair.holm_p_value == pytest.approx(theirs.loc[pair.first, pair.second])


def test_lower_is_better_turns_everything_round():
    scores = table([0.9, 0.8, 0.7])
    higher, lower = run(scores), run(scores, lower_is_better=True)
    assert (list(higher.mean_ranks), list(lower.mean_ranks)) == (list("abc"), list("cba"))
    assert [pair.better for pair in higher.pairs] == ["a", "a", "b"]
    assert [pair.better for pair in lower.pairs] == ["c", "c", "b"]
    assert lower.pairs[0].difference < 0
    assert (lower.pairs[0].wins, lower.pairs[0].losses) == (14, 0)


@pytest.mark.slow
def test_equal_methods_are_seldom_called_different():
    results = [run(table([0.9] * 3, n=8, seed=seed)) for seed in range(200)]
    assert 2 <= sum(result.methods_differ for result in results) <= 16
    for result in results:
        if not result.methods_differ:
            assert not any(pair.better or result.outranks(pair) for pair in result.pairs)
            assert result.cliques() == [(0, 2)]


@pytest.mark.parametrize("seed", range(5))
def test_the_bars_of_the_diagram_join_exactly_the_pairs_not_separated(seed):
    result = run(table(np.linspace(0.9, 0.8, 7), n=10, seed=seed))
    names = list(result.mean_ranks)
    for pair in result.pairs:
        first, second = names.index(pair.first), names.index(pair.second)
        joined = any(start <= first and second <= end for start, end in result.cliques())
        assert joined != result.outranks(pair)


def test_a_sparse_method_is_dropped_before_any_data_set():
    scores = table([0.9, 0.8, 0.7, 0.6], n=6)
    scores.loc[:3, "d"] = scores.loc[5, "a"] = np.nan
    result = run(scores)
    assert (result.dropped_methods, result.dropped_datasets) == (["d"], ["5"])
    assert result.friedman == run(scores.loc[:4, :"c"]).friedman


@pytest.mark.parametrize(("n", "k", "n_pairs"), [(1, 3, 0), (5, 1, 0), (5, 2, 1), (0, 3, 0)])
def test_too_few_for_friedman(n, k, n_pairs):
    result = run(table([0.9] * k, n=n))
    assert result.friedman is None
    assert len(result.pairs) == n_pairs
