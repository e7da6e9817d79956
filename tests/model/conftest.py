import numpy as np
import pandas as pd
import pytest

from benchbed.data.assembly import to_dataset
from benchbed.data.encoded import encode
from benchbed.execution.fit import Fit, Request
from benchbed.model_selection import Split

LINEAR = "benchbed.plugins.downstream.linear.Linear"


def _table(task="binary", n_rows=120, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, n_rows).round(1),
            "dose": rng.lognormal(size=n_rows).round(2),
            "ward": rng.choice(["north", "south", "east"], n_rows, p=[0.5, 0.3, 0.2]),
            "noise": rng.normal(size=n_rows).round(2),
        }
    )
    signal = (frame["age"] - 50) / 10 + np.log(frame["dose"]) + 2 * (frame["ward"] == "south")
    y = signal + rng.normal(0, 0.5, n_rows)
    frame.loc[rng.random(n_rows) < 0.1, "dose"] = np.nan
    labels = {"binary": ["well", "ill"], "multiclass": ["low", "mid", "high"]}.get(task)
    cuts = [0.5] if task == "binary" else [-0.5, 1.5]
    return frame.assign(y=y if labels is None else np.take(labels, np.digitize(y, cuts)))


def _fit(dataset, target=LINEAR, given=None, scale=True, **parameters):
    if isinstance(dataset, pd.DataFrame):
        dataset = to_dataset(dataset, "y")
    data = encode(dataset)
    rows = np.arange(len(data.y))
    split = Split(rows[rows % 4 > 0], rows[::4])
    fit = Fit(Request(data, split, 0, {"_target_": target, **parameters}, "cpu", scale, given), 1)
    fit.run()
    model = fit.model()
    model = model.calibrated(model.predict_encoded(data.values[split.test]), data.y[split.test])
    return model.reading(model.needed, data.values)


@pytest.fixture
def table():
    """Makes a frame whose `y` depends on age, dose (with missing cells) and ward."""
    return _table


@pytest.fixture(scope="session")
def fit():
    """Fits a frame or a `Dataset` as the harness does, and calibrates on a quarter of its rows."""
    return _fit
