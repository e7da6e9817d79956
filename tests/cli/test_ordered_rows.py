"""Commands on ordered rows and on censored times."""

import gzip
import json

import numpy as np
import pytest

from benchbed.data import Dataset
from benchbed.data.encoded import encode
from benchbed.execution.protocol import suited_protocol
from benchbed.execution.spec import ADAPTABLE, DatasetSpec, JobSpec, MethodSpec, PluginSpec
from benchbed.model_selection import Holdout
from benchbed.results.archive import load_study

DAYS = """
import numpy as np
from benchbed.data import Dataset

def days():
    rng = np.random.default_rng(0)
    day = rng.permutation(200) // 2
    return Dataset(rng.normal(size=(200, 3)), day + rng.random(200), "regression", order=day)
"""
#: Writes the ranks in time of its training rows, and the ends of its inner folds.
SPY = """
import json
import numpy as np
from benchbed.plugins.methods.base.estimator import Predictor

class Spy(Predictor):
    def _solve(self, problem):
        day = problem.design.order
        ends = [[int(day[a].max()), int(day[b].min())] for a, b in problem.folds(4)]
        with open("seen.log", "a") as log:
            log.write(json.dumps([len(problem.y), int(problem.design.order.max()), ends]) + "\\n")

    def _outputs(self, X):
        return X[:, 0]
"""


@pytest.fixture
def ordered(quick):
    (quick.folder / "days.py").write_text(DAYS)
    (quick.folder / "spy.py").write_text(SPY)
    (quick.folder / "series.yaml").write_text("_target_: sklearn.model_selection.TimeSeriesSplit")
    return quick


def gaps(bench, day_of):
    """The steps from the last training row to the first test row: of splits, and of folds."""
    lines = (bench.folder / "seen.log").read_text().splitlines()
    seen = {n: (last, ends) for n, last, ends in map(json.loads, lines)}
    records = [json.loads(gzip.decompress(path.read_bytes())) for path in bench.records()]
    outer = [day_of(record).min() - seen[record["n_train"]][0] for record in records]
    return outer, {first - last for _, ends in seen.values() for last, first in ends}


@pytest.mark.parametrize(
    ("words", "name", "step"),
    [
        ((), "forward", 1),
        (("protocol=forward", "protocol.gap=3"), "forward", 4),
        (("protocol=series.yaml",), "series", 1),
    ],
)
def test_shuffled_rows_with_an_order_train_on_the_past(ordered, words, name, step):
    outcome = ordered.run("method=spy.py", "dataset=days.py", *words)
    assert gaps(ordered, lambda record: np.floor(record["y_test"])) == ([step] * 5, {step})
    study = load_study(outcome.folder)
    assert study.jobs[0].config["protocol"]["name"] == name
    assert (study.datasets["days"].design, study.datasets["days"].test_overlap) == (
        {"order": ""},
        0,
    )


@pytest.mark.parametrize("name", ["holdout", "kfold"])
def test_a_protocol_that_would_train_on_the_future_is_refused(ordered, name):
    outcome = ordered.run("method=spy.py", "dataset=days.py", f"protocol={name}", status=2)
    assert f"protocol={name} would train on rows" in outcome.err


@pytest.mark.parametrize("word", ["dataset.order=date", "protocol=forward"])
def test_ozone_never_trains_on_a_later_day(ordered, shared_data, word):
    ordered.run("method=spy.py", "dataset=ozone", word, "protocol.gap=7", f"data_dir={shared_data}")
    # Its file has one row a day, in order.
    assert gaps(ordered, lambda record: np.array(record["test_rows"])) == ([8] * 5, {8})


@pytest.mark.slow
def test_wpbc_runs_as_censored_times(quick, shared_data):
    words = ("dataset=wpbc", "dataset.event=recurrence", f"data_dir={shared_data}")
    outcome = quick.run(
        "-m",
        "method=svm",
        "score_with=downstream",
        "downstream=cox,knn",
        "protocol.repeats=2",
        *words,
    )
    done, skipped = (outcome.results.query(f"status == '{each}'") for each in ("ok", "skipped"))
    assert done["c_index"].between(0.45, 0.8).tolist() == [True, True]
    assert done["integrated_brier"].between(0.1, 0.3).all()
    assert "downstream model: Neighbours cannot take censored times" in skipped["reason"].iloc[0]
    assert load_study(outcome.folder).datasets["wpbc"].n_events == 47


@pytest.mark.parametrize(
    ("rows", "own", "unset", "repeats"),
    [
        (300, True, ADAPTABLE, 10),
        (400, True, ADAPTABLE, 6),
        (20_000, True, ADAPTABLE, 6),
        (50_000, True, ADAPTABLE, 4),
        (300_000, True, ADAPTABLE, 3),
        (400_000, True, ADAPTABLE, 2),
        (400_000, False, ADAPTABLE, 10),
        (400_000, True, ADAPTABLE - {"protocol.repeats"}, 10),
    ],
)
def test_a_long_table_of_ones_own_gets_fewer_splits(rows, own, unset, repeats):
    holdout = PluginSpec({"_target_": Holdout, "repeats": 10}, "holdout")
    spec = JobSpec(MethodSpec({}, "m"), DatasetSpec({}, "d", own), holdout, holdout, unset=unset)
    data = encode(Dataset(np.zeros((rows, 1)), np.arange(rows), "regression"))
    assert suited_protocol(spec, data).call["repeats"] == repeats
