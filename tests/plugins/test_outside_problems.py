"""Problems by others: the stated truth is checked against what they compute."""

import gzip
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from benchbed.errors import UserError
from benchbed.plugins.datasets import formulas, networks
from benchbed.plugins.datasets.formulas import TSANG, l2x, tsang
from benchbed.plugins.datasets.networks import markov_blanket, read_network

needs_pgmpy = pytest.mark.skipif(not find_spec("pgmpy"), reason="needs the rivals extra")


def pairs_of(roles):
    return {frozenset(pair) for group in roles.interactions for pair in combinations(group, 2)}


@pytest.mark.parametrize("base", TSANG)
def test_tsangs_true_columns_and_pairs_are_those_with_a_derivative(base):
    a, b = np.random.default_rng(0).random((2, 50, 10))

    def f(*changed):
        return formulas._sum(TSANG[base], np.where(np.isin(range(10), changed), b, a))

    roles = tsang(base=base).roles
    assert roles.true == [f"x{j + 1}" for j in range(10) if np.abs(f(j) - f()).max() > 1e-9]
    assert pairs_of(roles) == {
        frozenset((f"x{i + 1}", f"x{j + 1}"))
        for i, j in combinations(range(10), 2)
        if np.abs(f(i, j) - f(i) - f(j) + f()).max() > 1e-9
    }


def test_the_two_functions_that_were_rearranged_are_as_published():
    data = {base: tsang(base=base, signal=1) for base in ("F5", "F7")}
    x = [None, *(data["F5"].X[f"x{j}"].to_numpy() for j in range(1, 11))]
    f5 = 1 / (1 + x[1] ** 2 + x[2] ** 2 + x[3] ** 2) + np.sqrt(x[4] + x[5]) + abs(x[6] + x[7])
    assert data["F5"].y == pytest.approx(f5 + x[8] * x[9] * x[10])
    f7 = (np.arctan(x[1]) + np.arctan(x[2])) ** 2 + np.maximum(x[3] * x[4] + x[6], 0)
    f7 += (x[7] / (1 + x[9])) ** 5 - (1 + np.prod(x[4:9], axis=0)) ** -2
    assert data["F7"].y == pytest.approx(f7 + sum(x[1:]))


def test_signal_is_the_share_of_the_variance():
    clean, noisy = (tsang(base=8, n_samples=20_000, signal=each).y for each in (1, 0.6))
    assert clean.var() / noisy.var() == pytest.approx(0.6, abs=0.02)


def test_l2x_switches_between_two_log_odds():
    data = l2x(base="syn4", n_samples=40_000, n_features=11)
    x = data.X
    chance = expit(np.where(x.x11 < 0, x.x1 * x.x2, x.x3**2 + x.x4**2 + x.x5**2 + x.x6**2 - 4))
    for part in np.array_split(np.argsort(chance), 5):
        assert data.y[part].mean() == pytest.approx(chance[part].mean(), abs=0.02)
    assert data.roles.true == ["x1", "x2", "x3", "x4", "x5", "x6", "x11"]
    assert len(pairs_of(data.roles)) == 7
    assert l2x(base="Syn3").roles.interactions == []


@pytest.mark.parametrize(
    ("make", "keys", "message"),
    [
        (tsang, {"base": "F11"}, "F1"),
        (tsang, {"signal": 0}, "above 0"),
        (l2x, {"n_features": 10}, "at least 11"),
        (markov_blanket, {"base": "alrm"}, "Did you mean 'alarm'"),
        pytest.param(markov_blanket, {"target": "HRR"}, "Did you mean 'HR'", marks=needs_pgmpy),
    ],
)
def test_a_wrong_key_is_refused(make, keys, message):
    with pytest.raises(UserError, match=message):
        make(**keys)


@needs_pgmpy
@pytest.mark.parametrize("base", [*networks.DISCRETE, *networks.GAUSSIAN])
def test_each_network_gives_a_problem(base):
    data, network = markov_blanket(base=base, n_samples=300), read_network(base)
    assert {*data.X, data.target} == set(network)
    assert 5 < len(data.roles.true) < len(network) - 5
    for node in network.values() if base in networks.DISCRETE else ():
        assert np.allclose(node.table.sum(axis=-1), 1, atol=1e-3)


@needs_pgmpy
def test_discrete_rows_follow_the_published_table():
    data = markov_blanket(target="LVEDVOLUME", n_samples=40_000)
    assert data.roles.true == ["CVP", "HYPOVOLEMIA", "LVFAILURE", "PCWP"]
    given = ((data.X["HYPOVOLEMIA"] == "TRUE") & (data.X["LVFAILURE"] == "FALSE")).to_numpy()
    assert given.mean() == pytest.approx(0.2 * 0.95, abs=0.01)
    shares = [np.mean(data.y[given] == state) for state in ("LOW", "NORMAL", "HIGH")]
    assert shares == pytest.approx([0.01, 0.09, 0.9], abs=0.015)


@needs_pgmpy
def test_a_regression_on_all_gaussian_nodes_finds_only_the_blanket():
    data = markov_blanket(base="ecoli70", n_samples=20_000)
    X = (data.X - data.X.mean()).to_numpy()
    slopes, [squares], *_ = np.linalg.lstsq(X, data.y - data.y.mean())
    z = np.abs(slopes) / np.sqrt(squares / len(X) * np.diag(np.linalg.inv(X.T @ X)))
    is_true = data.X.columns.isin(data.roles.true)
    assert z[~is_true].max() < 4 < np.median(z[is_true])


@needs_pgmpy
@pytest.mark.slow
def test_the_tables_and_blankets_are_those_that_pgmpy_reads():
    from pgmpy.readwrite import BIFReader

    folder = Path(find_spec("pgmpy").origin).parent / "utils" / "example_models"
    text = gzip.decompress((folder / "insurance.bif.gz").read_bytes()).decode()
    theirs, ours = BIFReader(string=text).get_model(), read_network("insurance")
    assert set(ours) == set(theirs.nodes)
    for name, node in ours.items():
        assert networks.blanket(ours, name) == sorted(theirs.get_markov_blanket(name))
        assert np.allclose(np.moveaxis(node.table, -1, 0), theirs.get_cpds(name).values)


@pytest.mark.slow
def test_interactions_are_scored_only_for_a_method_that_reports_them(quick):
    (quick.folder / "pairs.py").write_text(
        "import numpy as np\n"
        "from sklearn.base import BaseEstimator\n"
        "class Pairs(BaseEstimator):\n"
        "    def fit(self, X, y):\n"
        "        n = X.shape[1]\n"
        "        self.scores_, self.interactions_ = np.ones(n), [tuple(range(n))]\n"
        "        return self\n"
    )
    words = ("method=pairs.py,probe.py", "method.top_k=3", "protocol=full", "dataset.base=F10")
    results = quick.run("-m", "dataset=tsang", *words).results.set_index("method")
    # F10 has 7 true columns and 6 true pairs, of 30 and 435.
    assert results.loc["pairs", "interaction_recall"] == 1
    assert results.loc["pairs", "interaction_fdr"] == pytest.approx(1 - 6 / 435)
    assert results.loc["pairs", "selection_ap"] == pytest.approx(7 / 30)
    assert results.loc["probe", ["interaction_recall", "interaction_fdr"]].isna().all()
