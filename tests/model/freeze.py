"""Writes small models in the current format, with new rows and their predictions.

Run it once for a format, before its release: `python tests/model/freeze.py`.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchbed.model.saving import FORMAT, from_bytes, to_bytes
from benchbed.notebook import explain

#: By when a model of censored times gives the chance of the event.
AT = 5


def keep_all(X, y, sample_weight=None):
    return np.ones(X.shape[1], dtype=bool)


def tables(n_rows: int, seed: int) -> Iterator[tuple[str, pd.DataFrame, dict]]:
    rng = np.random.default_rng(seed)
    x, ward = rng.uniform(-2, 2, n_rows).round(2), rng.choice(["north", "south"], n_rows)
    effect, noise = np.sin(2 * x) + (ward == "south"), rng.normal(size=n_rows)
    frame = pd.DataFrame({"x": x, "ward": ward})
    years = rng.uniform(1, 5, n_rows).round(1)
    counts = frame.assign(years=years, y=rng.poisson(years * np.exp(effect)))
    yield "stack-count", counts[:70], {"exposure": "years"}
    levels = np.take(["low", "mid", "high"], np.digitize(effect + noise / 3, [0, 1]))
    yield "stack-ordinal", frame.assign(y=levels)[:70], {"levels": ["low", "mid", "high"]}

    linear = {"model": "findings", "downstream": "linear"}
    times, ends = np.ceil(rng.exponential(8 * np.exp(-effect))), rng.integers(1, 30, n_rows)
    followed = frame.assign(y=np.minimum(times, ends), status=1 + (times <= ends))
    followed = followed.assign(site=np.arange(n_rows) % 20, w=years)
    design = {"event": "status", "event_value": 2, "groups": "site", "weights": "w"}
    yield "linear-survival", followed, linear | design
    shop, day = rng.integers(40, size=n_rows), rng.integers(700, size=n_rows)
    dates = pd.Timestamp("2022-01-03") + pd.to_timedelta(day, "D")
    amounts = 50 * np.exp(np.sin(shop) + (day % 7 > 4) + x / 3 + noise / 4)
    sales = pd.DataFrame({"x": [f"{each} kg" for each in x], "shop": [f"s{k}" for k in shop]})
    sales = sales.assign(date=dates.strftime("%Y-%m-%d"), y=amounts.round(2))
    yield "linear-positive", sales, linear | {"task": "positive", "order": False}


def main() -> None:
    warnings.simplefilter("ignore")
    (folder := Path(__file__).parent / f"format{FORMAT}").mkdir()
    for (name, frame, keys), (_, new, _) in zip(tables(400, 0), tables(12, 1), strict=True):
        keys = {"groups": False} | keys
        saved = to_bytes(explain(frame, "y", method=keep_all, repeats=2, **keys)._model)
        (folder / f"{name}.zip").write_bytes(saved)
        new.to_csv(rows := folder / f"{name}.rows.csv", index=False)
        predicted = from_bytes(saved).predict(pd.read_csv(rows), AT if "event" in keys else None)
        predicted.to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    main()
