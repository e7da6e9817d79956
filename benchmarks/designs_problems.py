"""Studies with a known truth, for designs.py and the tests. Each takes a seed."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.signal import lfilter
from scipy.special import expit

from benchbed.tasks import censored

CURVES: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    np.square,
    np.exp,
    lambda z: np.sin(2 * z),
    lambda z: np.abs(z - 0.5),
    lambda z: np.tanh(8 * z),
)


class Study(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    #: The columns that matter.
    true: list[int]
    #: The other arguments of `fit`.
    design: dict[str, Any]


def autoregression(rng: np.random.Generator, correlation: float, *shape: int) -> np.ndarray:
    """Of variance 1, along the first axis."""
    shocks = rng.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - correlation**2)
    return np.asarray(lfilter([1], [1, -correlation], shocks, axis=0))


def walks(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return standard(rng.normal(size=shape).cumsum(axis=0))


def standard(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))


def follow_up(rng: np.random.Generator, risks: np.ndarray, entry: np.ndarray) -> np.ndarray:
    """Weibull times with 40% censored, the sooner the later the `entry`. They tie, in 50 steps."""
    times = (rng.exponential(size=len(risks)) / np.exp(risks)) ** (1 / 1.5)
    limits = rng.exponential(size=len(risks)) / np.exp(entry)
    limits *= np.quantile(times / limits, 0.6)
    seen = np.minimum(times, limits)
    return censored(np.ceil(50 * seen / np.quantile(seen, 0.9)), times <= limits)


def outcome(rng: np.random.Generator, kind: str, signal: np.ndarray, errors: Any) -> np.ndarray:
    """`errors` are standard normal. For times, correlated errors are a shared frailty."""
    if kind == "times":
        return follow_up(rng, 1.3 * (signal + 0.7 * errors), np.zeros(len(signal)))
    latent = signal + errors
    if kind == "number":
        return np.asarray(latent)
    return np.digitize(latent, np.quantile(latent, [0.65] if kind == "binary" else [0.3, 0.6]))


def censored_times(seed: int, rows: int = 400) -> Study:
    """Five linear effects in 50 columns, neighbours correlated at 0.5. A sixth sets follow-up."""
    rng = np.random.default_rng(seed)
    X = autoregression(rng, 0.5, 50, rows).T
    *true, entry = rng.permutation(50)[:6].tolist()
    risks = X[:, true] @ (rng.choice([-1, 1], 5) * [0.3, 0.35, 0.4, 0.5, 0.6])
    return Study(X, follow_up(rng, risks, X[:, entry]), true, {})


def confounded(seed: int, kind: str = "number", rows: int = 500) -> Study:
    """Column 0 acts through one of `CURVES`. Three more matter, ten follow it, ten are noise."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=rows)
    curve = standard(CURVES[seed % len(CURVES)](age))
    causes = standard(0.5 * age[:, None] + rng.normal(size=(rows, 3)))
    followers = np.column_stack([age, curve] * 5)
    followers += np.geomspace(0.1, 1, 10) * rng.normal(size=(rows, 10))
    X = np.column_stack([age, causes, followers, rng.normal(size=(rows, 10))])
    effects = np.array([0.25, -0.3, 0.35]) * (1 if kind == "number" else 1.4)
    y = outcome(rng, kind, curve + causes @ effects, rng.normal(size=rows))
    return Study(X, y, [1, 2, 3], {"adjust": [0]})


def ordered(
    seed: int, kind: str = "number", causes: str = "quick", days: int = 365, per_day: float = 0
) -> Study:
    """Errors correlated at 0.9, three true columns and twenty random walks, in shuffled rows.

    With `per_day`, a day has a random number of rows, each with noise of its own too.
    """
    rng = np.random.default_rng(seed)
    true = walks(rng, days, 3) if causes == "walks" else autoregression(rng, 0.5, days, 3)
    X, errors = np.hstack([true, walks(rng, days, 20)]), autoregression(rng, 0.9, days)
    day = rng.integers(days, size=int(per_day * days)) if per_day else rng.permutation(days)
    X, errors = X[day], errors[day]
    if per_day:
        errors = 0.8 * errors + 0.6 * rng.normal(size=len(day))
    size = 1.0 if causes == "walks" else 0.2 if kind == "number" else 0.5
    y = outcome(rng, kind, size * X[:, :3] @ [1, -1, 1], errors)
    return Study(X, y, [0, 1, 2], {"order": day})


def seasonal(seed: int, kind: str = "number") -> Study:
    """One to three years of days with a yearly season, two true columns and twenty random walks."""
    rng = np.random.default_rng(seed)
    day = np.arange(rng.integers(365, 1100))
    X = np.hstack([autoregression(rng, 0.5, len(day), 2), walks(rng, len(day), 20)])
    season = standard(np.exp(np.cos(2 * np.pi * (day / 365.25 + rng.random()))))
    signal = season + X[:, :2] @ [0.2, -0.2]
    if kind == "count":
        return Study(X, rng.poisson(np.exp(3 + 0.25 * signal)), [0, 1], {"order": day})
    return Study(X, outcome(rng, kind, signal, rng.normal(size=len(day))), [0, 1], {"order": day})


def interrupted(seed: int, months: int = 192) -> Study:
    """Months, each with a level of its own in every year. A step in the second half is as large
    as the season's standard deviation, and ten random walks do nothing."""
    rng = np.random.default_rng(seed)
    month = np.arange(months)
    step = month >= rng.integers(months // 2, months - 20)
    season = standard(np.cos(np.arange(12) * np.pi / 6) + 0.5 * rng.normal(size=12))[month % 12]
    y = season - step + 0.35 * autoregression(rng, 0.3, months)
    return Study(np.column_stack([step, walks(rng, months, 10)]), y, [0], {"order": month})


def repeated(seed: int, units: int = 20, days: int = 40) -> Study:
    """Units followed over days. Errors and columns vary by unit, by day, and by both."""
    rng = np.random.default_rng(seed)
    day, unit = np.divmod(rng.permutation(units * days), units)
    X = np.hstack(
        [
            autoregression(rng, 0.5, days, units, 3)[day, unit],
            walks(rng, days, units, 7)[day, unit],
            walks(rng, days, 7)[day],
            rng.normal(size=(units, 6))[unit],
        ]
    )
    errors = autoregression(rng, 0.9, days, units)[day, unit] + rng.normal(size=units)[unit]
    errors += autoregression(rng, 0.9, days)[day] + 0.5 * rng.normal(size=len(day))
    return Study(X, 0.2 * X[:, :3] @ [1, -1, 1] + errors, [0, 1, 2], {"order": day, "groups": unit})


def surveyed(seed: int, kind: str = "number", rows: int = 800) -> Study:
    """A sample that favours some values of five unrelated columns, and rows high in both the
    outcome and a sixth. The weights undo that, and are worth about half the rows."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(20 * rows, 30))
    X[:, 3:6] = X[:, 3:6] > 0.8
    signal = X[:, :3] @ [0.25, -0.3, 0.35] * (1 if kind == "number" else 1.3)
    errors = rng.normal(size=len(X))
    y = outcome(rng, kind, signal, errors)
    favour = X[:, 3:8] @ [-1, -1, 1, 0.4, 0.4] + 1.5 * (X[:, 8] > 0) * (errors > 0)
    shift = brentq(lambda shift: expit(favour + shift).sum() - rows, -20, 20)
    chances = np.maximum(expit(favour + shift), 0.005)
    drawn = rng.random(len(X)) < chances
    return Study(X[drawn], y[drawn], [0, 1, 2], {"sample_weight": 1 / chances[drawn]})


def combined(seed: int) -> Study:
    """`confounded` censored times in 50 clinics over 100 weeks, with uneven weights."""
    rng = np.random.default_rng([seed, 1])
    X, _, true, design = confounded(seed, rows=1000)
    week, clinic = rng.integers(100, size=len(X)), rng.integers(50, size=len(X))
    X[:, -10:] = np.hstack([walks(rng, 100, 5)[week], rng.normal(size=(50, 5))[clinic]])
    frailty = 0.7 * (autoregression(rng, 0.9, 100)[week] + rng.normal(size=50)[clinic])
    signal = standard(CURVES[seed % len(CURVES)](X[:, 0])) + X[:, true] @ [0.35, -0.4, 0.5]
    weights = rng.lognormal(0, 0.7, len(X))
    design = design | {"order": week, "groups": clinic, "sample_weight": weights}
    return Study(X, outcome(rng, "times", signal, frailty), true, design)


STUDIES: dict[str, Callable[[int], Study]] = {
    "censored": censored_times,
    "confounded": confounded,
    "ordered": ordered,
    "weighted": surveyed,
    "confounded-binary": partial(confounded, kind="binary"),
    "confounded-times": partial(confounded, kind="times"),
    "ordered-walks": partial(ordered, causes="walks"),
    "ordered-binary": partial(ordered, kind="binary"),
    "ordered-classes": partial(ordered, kind="classes"),
    "ordered-times": partial(ordered, kind="times"),
    "ordered-ties": partial(ordered, per_day=2),
    "seasonal": seasonal,
    "seasonal-counts": partial(seasonal, kind="count"),
    "interrupted": interrupted,
    "ordered-groups": repeated,
    "weighted-binary": partial(surveyed, kind="binary"),
    "weighted-times": partial(surveyed, kind="times"),
    "combined": combined,
}
