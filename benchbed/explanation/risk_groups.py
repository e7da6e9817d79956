"""For censored times: Kaplan-Meier curves of the rows, in groups of like held-out risk."""

import numpy as np

from benchbed.data.encoded import Encoded
from benchbed.design import at_rows
from benchbed.results.explanation import RiskGroup
from benchbed.survival import kaplan_meier

#: Three groups of risk need this many events, or else there are two.
_EVENTS_FOR_THREE = 30
_CURVE_POINTS = 200


def risk_groups(data: Encoded, rows: np.ndarray, risks: np.ndarray) -> list[RiskGroup]:
    """By rising risk. `risks` are held-out predictions of `rows`, of which some may repeat."""
    rows, place = np.unique(rows, return_inverse=True)
    risks, y = np.bincount(place, risks) / np.bincount(place), data.y[rows]
    weights, count = at_rows(data.design.weights, rows), 2 + (y["event"].sum() >= _EVENTS_FOR_THREE)
    cuts = np.quantile(risks, np.arange(1, count) / count, weights=weights, method="inverted_cdf")
    round_times = _round_times(float(y["time"].max()))
    group, groups = np.searchsorted(cuts, risks), []
    for members in (np.flatnonzero(group == k) for k in np.unique(group)):
        times, shares = kaplan_meier(y[members], at_rows(weights, members))
        halved = times[shares <= 0.5 + 1e-9]  # A product of shares is a half only up to rounding.
        kept = np.unique(np.linspace(0, len(times) - 1, _CURVE_POINTS).round().astype(int))
        groups.append(
            RiskGroup(
                len(members),
                int(y["event"][members].sum()),
                float(halved[0]) if len(halved) else None,
                times[kept].tolist(),
                shares[kept].tolist(),
                [[time, int(np.sum(y["time"][members] >= time))] for time in round_times],
            )
        )
    return groups if len(groups) > 1 else []


def _round_times(last: float) -> list[float]:
    """From 0, in two to five steps of 1, 2 or 5 times a power of ten."""
    steps = 10.0 ** np.floor(np.log10(last or 1)) * np.array([0.2, 0.5, 1, 2])
    step = steps[last / steps < 6][0]
    return [float(f"{k * step:.3g}") for k in range(int(last / step) + 1)]
