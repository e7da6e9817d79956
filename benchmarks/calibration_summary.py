"""The figures that calibration.py prints: a column for each method, as mean ± standard error."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from benchbed.metrics.recovery import set_fdr, set_power, set_recall, set_size

Rows = list[dict[str, Any]]
Figures = Iterator[tuple[str, str]]
DEFAULT_LEVEL = "0.1"
PROBABILITY_BANDS = ((0.0, 0.8), (0.8, 0.95), (0.95, 1.0))
TOP_POSITIONS = 20


def summarise(results: Mapping[str, Rows]) -> str:
    """A Markdown table whose rows compare the same problems, less those that a method refuses.

    A method that lacks some of the first one's problems in a part is left out of that part.
    """
    if not results:
        return "No result is stored for these problems."
    columns: dict[str, dict[str, str]] = {name: {} for name in results}
    for part, figures in (("planted", _planted), ("noise", _noise), ("hiv", _hiv)):
        rows = {name: [r for r in each if r["case"][0] == part] for name, each in results.items()}
        wanted = len(next(iter(rows.values())))
        for name, each in rows.items():
            fitted = [row for row in each if "skipped" not in row]
            if fitted and len(each) == wanted:
                refused = f" ({wanted - len(fitted)} refused)" if len(fitted) < wanted else ""
                columns[name] |= {f"**{part}**: problems": f"{len(fitted)}{refused}"}
                columns[name] |= dict(figures(fitted))
    table = pd.DataFrame({name: column for name, column in columns.items() if column}).fillna("")
    lines = [["Measure", *table], ["---"] * (table.shape[1] + 1), *table.itertuples()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _mean(values: Iterable[float], digits: int = 3) -> str:
    series = pd.Series(values, dtype=float).dropna()
    parts = series.mean(), series.sem()
    return " ± ".join(f"{part:.{digits}f}" for part in parts[: len(series)])


def _originals(row: dict[str, Any]) -> np.ndarray:
    originals = np.full(row["columns"], -1)
    for column, original in row["true"]:
        originals[column] = original
    return originals


def _planted(rows: Rows) -> Figures:
    measured, claims = [], []
    for row in rows:
        originals = _originals(row)
        for level, found in row["levels"].items():
            sets = found["sets"]
            measured.append(
                dict(zip(("table", "shape", "task"), row["case"][1:], strict=False))
                | {"level": level, "set_fdr": set_fdr(sets, originals >= 0)}
                | {"set_recall": set_recall(sets, originals), "set_size": set_size(sets)}
                | {"set_power": set_power(sets, originals)}
            )
        found = row["levels"][DEFAULT_LEVEL]
        for each, probability in zip(found["sets"], found["probabilities"], strict=False):
            claims.append((probability, (originals[each] >= 0).any()))
    every = pd.DataFrame(measured)
    default = every[every["level"] == DEFAULT_LEVEL]
    for metric in ("set_fdr", "set_recall", "set_power", "set_size"):
        yield metric, _mean(default[metric])
    for level, part in every[every["level"] != DEFAULT_LEVEL].groupby("level"):
        if len(part) == len(default):
            yield f"set_fdr, set_power at fdr={level}", _fdr_and_power(part)
    for factor in ("shape", "task", "table"):
        for value, part in default.groupby(factor, sort=False):
            yield f"set_fdr, set_power: {value}", _fdr_and_power(part)
    claimed, true = np.reshape(claims, (-1, 2)).T
    for low, high in PROBABILITY_BANDS:
        if (inside := (claimed >= low) & ((claimed < high) | (high == 1))).any():
            yield (
                f"Sets with a probability of {low} to {high}: its mean, share true",
                f"{claimed[inside].mean():.3f}, {_mean(true[inside])} ({inside.sum()} sets)",
            )
    yield "Fits that warned", str(sum(bool(row["warnings"]) for row in rows))
    yield "Processor seconds a fit", _mean([row["seconds"] for row in rows], 2)


def _fdr_and_power(part: pd.DataFrame) -> str:
    return f"{_mean(part['set_fdr'], 2)}, {_mean(part['set_power'], 2)}"


def _noise(rows: Rows) -> Figures:
    yield "Draws with no finding", str(sum(not r["levels"][DEFAULT_LEVEL]["sets"] for r in rows))


def _hiv(rows: Rows) -> Figures:
    counts = []
    for row in rows:
        position = np.array(row["positions"])
        listed = set(position[_originals(row) >= 0])
        top = set(pd.unique(position[row["ranking"]])[:TOP_POSITIONS])
        leads = {position[each[0]] for each in row["levels"][DEFAULT_LEVEL]["sets"]}
        counts.append((len(top & listed), len(leads & listed), len(leads - listed)))
    ranked, found, others = zip(*counts, strict=True)
    yield f"Listed positions among the first {TOP_POSITIONS} ranked", _mean(ranked, 1)
    yield "Positions of the leads: listed", _mean(found, 1)
    yield "Positions of the leads: others", _mean(others, 1)
