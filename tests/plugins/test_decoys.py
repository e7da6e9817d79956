"""`dataset.decoys`: extra columns on any data set."""

import numpy as np
import pandas as pd
import pytest

from benchbed.data import Dataset
from benchbed.data.decoys import with_decoys
from benchbed.errors import UserError
from benchbed.results.archive import load_study

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "dose": [np.nan, *rng.normal(50, 10, 3999)],
        "age": rng.integers(90, size=4000),
        "site": rng.choice(["a", "b"], 4000),
        "one": 1.0,
        "sex": rng.integers(2, size=4000),
    },
    index=np.arange(4000)[::-1],
)
DATA = Dataset(TABLE, rng.normal(size=4000), "regression", adjust=["sex"])
JOB = ("method=probe.py", "protocol.repeats=2", "downstream=linear", "n_jobs=1")


def decoys(count, kind, seed=0):
    table = with_decoys(DATA, seed, count, kind).X
    pd.testing.assert_frame_equal(table.iloc[:, :5], TABLE)
    return table.iloc[:, 5:]


def test_each_kind_follows_its_formula_on_the_numeric_candidates():
    assert decoys(9, "random").std().to_numpy() == pytest.approx(1, abs=0.05)
    corrupted = decoys(9, "corrupted")
    sources = [TABLE[["dose", "age"]].corrwith(corrupted[name]).idxmax() for name in corrupted]
    assert set(sources) == {"dose", "age"}
    for name, source in zip(corrupted, sources, strict=True):
        noise = 2 * corrupted[name] - TABLE[source]
        assert noise.std() == pytest.approx(TABLE[source].std(), rel=0.05)
        assert abs(noise.corr(TABLE[source])) < 0.06
    for _, product in decoys(3, "products").items():
        np.testing.assert_array_equal(product, TABLE["dose"] * TABLE["age"])


def test_more_decoys_keep_the_first_and_another_seed_does_not():
    pd.testing.assert_frame_equal(decoys(8, "corrupted").iloc[:, :3], decoys(3, "corrupted"))
    assert not decoys(1, "random").equals(decoys(1, "random", seed=1))


@pytest.mark.parametrize(
    ("count", "kind", "message"),
    [
        (-1, None, "from 0 to 62,500"),
        (0.5, None, "number of columns"),
        (10**9, None, "from 0 to 62,500"),
        (2, "product", "Did you mean 'products'"),
        (None, "random", "Add dataset.decoys"),
        (2, "products", "the table has 1"),
        (2, "random", "already named 'decoy2'"),
    ],
)
def test_bad_settings_get_their_cause(count, kind, message):
    table = TABLE[["dose", "site"]].rename(columns={"site": "decoy2"})
    with pytest.raises(UserError, match=message):
        with_decoys(Dataset(table, DATA.y, "regression"), 0, count, kind)


def test_the_keys_reach_tables_generators_and_planted_outcomes(quick):
    words = "-m", *JOB, "dataset=wine,xor,planted", "dataset.decoys=0,4"
    outcome = quick.run(*words, "dataset.decoy_kind=corrupted")
    found = load_study(outcome.folder).datasets
    assert [len(info.features) for info in found.values()] == [13, 17, 7, 11, 30, 34]
    assert list(found["xor[decoys=4]"].roles.true) == ["x1", "x2"]


def test_a_plugins_own_parameter_of_that_name_stays_its_own(quick):
    (quick.folder / "own.py").write_text(
        "import numpy as np\nfrom benchbed.data import Dataset\n\n"
        "def table(decoys=0.5):\n"
        "    X = np.random.default_rng(0).normal(size=(60, int(10 * decoys)))\n"
        "    return Dataset(X, X[:, 0], 'regression')\n"
    )
    outcome = quick.run(*JOB, "dataset=own.py:table", "dataset.decoys=0.7")
    (info,) = load_study(outcome.folder).datasets.values()
    assert len(info.features) == 7
