"""The words for what an effect is about, and numbers in the user's own units."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import exp, floor, log10

from benchbed.report.wording import percent
from benchbed.results.explanation import Explanation
from benchbed.results.study import DatasetInfo

#: A target with this label needs no label in a sentence: "the chance of churn".
_AFFIRMATIVE = ("yes", "true")


@dataclass(frozen=True)
class OutputWords:
    """The only place that words an output, so a new kind of target changes only this."""

    info: DatasetInfo
    explanation: Explanation

    @property
    def is_hazard(self) -> bool:
        """The outputs are then logarithms, and are shown as ratios."""
        return self.info.task.is_censored

    def subject(self, output: int = 0) -> str:
        """Such as "the chance of churn"."""
        target, name = self.info.target, self.explanation.outputs[output]
        if self.is_hazard:
            return "the relative hazard"
        if not self.info.task.has_classes:
            return f"the mean of {target}"
        if len(self.explanation.outputs) == 1 and name.lower() in _AFFIRMATIVE:
            return f"the chance of {target}"
        return f"the chance that {target} is {name}"

    def values(self, values: Sequence[float]) -> list[str]:
        """For values that are named together."""
        if self.is_hazard:
            return amounts([exp(min(value, 700)) for value in values], digits=2)
        if not self.info.task.has_classes:
            return amounts(values, digits=0)
        shares = [min(max(value, 0), 1) for value in values]
        texts = [percent(share) for share in shares]
        return texts if len(set(texts)) == len(set(shares)) else [f"{s:.1%}" for s in shares]

    def ticks(self, values: Sequence[float]) -> list[str]:
        if self.info.task.has_classes:
            return [f"{100 * value:z.3g}%" for value in values]
        return amounts(values)

    @property
    def axis(self) -> str:
        if len(self.explanation.outputs) > 1:
            return f"the chance of each class of {self.info.target}"
        return self.subject()

    @property
    def score(self) -> str:
        """What an importance is a part of."""
        if self.is_hazard:
            return "concordance"
        return "R² of the probabilities" if self.info.task.has_classes else "R²"


def point_names(points: Sequence[float | str | None]) -> list[str]:
    numbers = iter(amounts([point for point in points if isinstance(point, int | float)]))
    return ["missing" if p is None else p if isinstance(p, str) else next(numbers) for p in points]


def amounts(values: Sequence[float], digits: int = 3) -> list[str]:
    """Each with `digits` significant digits, or with enough for two digits of their least gap."""
    gaps = [high / 2 - low / 2 for low, high in pairwise(sorted(values))]
    gap = min(filter(None, gaps), default=0) * 2
    texts = []
    for value in values:
        own = (digits or 3) - 1 - _magnitude(value)
        needed = 1 - _magnitude(gap) if gap else own
        texts.append(_rounded(value, max(own, needed) if digits else needed, trim=digits > 0))
    return texts


def _rounded(value: float, decimals: int, trim: bool) -> str:
    if abs(value) < 1e5 and decimals > -4:
        decimals = max(decimals, 0)  # A year or a count stays as it is.
    value = round(value, decimals)
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{min(max(decimals + _magnitude(value) + 1, 1), 15)}g}"
    text = f"{value:{',' if abs(value) >= 1e4 else ''}.{min(max(decimals, 0), 15)}f}"
    return text.rstrip("0").rstrip(".") if trim and "." in text else text


def _magnitude(value: float) -> int:
    return floor(log10(min(abs(value), 1e308))) if value else 0
