"""The words for one answer's target, columns and effects, and numbers in the user's own units."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from math import exp, floor, log, log10
from operator import eq

from benchbed.analysis.answer import Answer
from benchbed.report.wording import listing, one_line, percent, shortened
from benchbed.results.explanation import COVERAGE, Effect, Explanation, Point
from benchbed.results.study import DatasetInfo

INTERVAL = f"{COVERAGE:.0%} interval"
#: The most characters of a name in a sentence or a table, and in a figure.
PROSE_WIDTH, CHART_WIDTH = 44, 26
#: A target with this label needs no label in a sentence: "the chance of churn".
_AFFIRMATIVE = ("yes", "true")


@dataclass(frozen=True)
class Vocabulary:
    info: DatasetInfo
    #: With no findings, where there was no fit on all rows.
    explanation: Explanation

    @classmethod
    def of(cls, answer: Answer) -> "Vocabulary":
        return cls(answer.reference.info, answer.explanation or Explanation([], [], []))

    @cached_property
    def _labels(self) -> Mapping[int, Mapping[str, str]]:
        names = [*self.info.features, self.info.target]
        return {width: short_labels(names, width) for width in (PROSE_WIDTH, CHART_WIDTH)}

    def label(self, column: str, width: int = PROSE_WIDTH) -> str:
        """Short, and unlike that of any other column."""
        return self._labels[width].get(column, column)

    def name(self, column: str) -> str:
        """For a sentence."""
        return quoted(self.label(column))

    def names(self, columns: Iterable[str], limit: int = 8, joint: str = "and") -> str:
        return listing(map(self.name, columns), limit, joint)

    def points(self, column: str, points: Sequence[Point], width: int = PROSE_WIDTH) -> list[str]:
        """Values of a column that are named together."""
        own = (e for e in self.explanation.effects if e.feature == column)
        known = [*points, *(point for effect in own for point in (effect.start, effect.end))]
        labels = short_labels([point for point in known if isinstance(point, str)], width)
        return [labels.get(name, name) for name in point_names(points)]

    def said(self, column: str, points: Sequence[Point]) -> list[str]:
        """`points`, for a sentence."""
        names = zip(points, self.points(column, points), strict=True)
        return [quoted(name) if isinstance(point, str) else name for point, name in names]

    @property
    def outcome(self) -> str:
        """The target, which every sentence names, and the title gives in full."""
        return (
            self.name(self.info.target) if len(self.info.target) <= PROSE_WIDTH else "the outcome"
        )

    @property
    def target(self) -> str:
        """Such as "relapse beyond age and sex"."""
        beyond = f" beyond {self.names(self.info.adjust, 5)}" if self.info.adjust else ""
        return self.outcome + beyond

    @property
    def group(self) -> str:
        """What the rows are grouped by."""
        name = self.info.design.get("groups")
        return quoted(shortened(name, PROSE_WIDTH)) if name else "group"

    def subject(self, output: int = 0) -> str:
        """Such as "the chance of churn"."""
        task, outputs = self.info.task, self.explanation.outputs
        target = self.outcome
        if task.is_censored:
            return "the relative hazard"
        if not task.has_classes:
            per = self.info.design.get("exposure")
            unit = f"unit of {quoted(shortened(per, PROSE_WIDTH))}" if per else "unit of exposure"
            return f"the mean of {target}" + ("" if per is None else f" per {unit}")
        label = quoted(short_labels(outputs, PROSE_WIDTH)[outputs[output]])
        if task.is_ordered:
            return f"the chance that {target} is at least {label}"
        if len(outputs) == 1 and label.lower() in _AFFIRMATIVE:
            return f"the chance of {target}"
        return f"the chance that {target} is {label}"

    @property
    def axis(self) -> str:
        if len(self.explanation.outputs) > 1:
            return f"the chance of each class of {self.outcome}"
        return self.subject()

    def values(self, values: Sequence[float]) -> list[str]:
        """Outputs that are named together."""
        if self.info.task.is_censored:
            return amounts([exp(min(value, 700)) for value in values], digits=2)
        if not self.info.task.has_classes:
            return amounts(values, digits=0)
        shares = [min(max(value, 0), 1) for value in values]
        texts = [percent(share) for share in shares]
        if len(set(texts)) == len(set(shares)):
            return texts
        return [f"{each}%" for each in amounts([100 * share for share in shares], digits=0)]

    def ticks(self, values: Sequence[float]) -> list[str]:
        if self.info.task.has_classes:
            return [f"{100 * value:z.3g}%" for value in values]
        return amounts(values)

    @property
    def measure(self) -> str:
        """Such as "odds ratio"."""
        return self.info.task.measure.replace("_", " ")

    @property
    def null(self) -> str:
        """The measure's value for no effect."""
        return "0" if self.info.task.measure == "difference" else "1"

    @property
    def model(self) -> str:
        several = "multinomial " if len(self.explanation.outputs) > 1 else ""
        return f"{several}{self.info.task.model_name} regression"

    @property
    def held(self) -> str:
        """What the regression is on."""
        if not self.info.adjust:
            return "the findings"
        return "the findings and covariates" if self.explanation.findings else "the covariates"

    @property
    def meaning(self) -> str:
        """What the measure is of."""
        task, target = self.info.task, self.outcome
        if task.is_censored:
            return "Hazard ratios"
        if not task.has_classes:
            kind = "Differences in" if task.measure == "difference" else "Ratios of"
            return f"{kind} {self.subject()}"
        if task.is_ordered:
            return f"Odds ratios of a higher level of {target}"
        if len(self.explanation.outputs) > 1:
            return f"Odds ratios of each class of {target} against the rest"
        return f"Ratios of the odds{self.subject().removeprefix('the chance')}"

    @property
    def score(self) -> str:
        """What an importance is a part of."""
        if self.info.task.is_censored:
            return "concordance"
        return "R² of the probabilities" if self.info.task.has_classes else "R²"


def quoted(name: str) -> str:
    """Marked off from the sentence around it, unless it is one word."""
    return name if re.fullmatch(r"\w+([.\-]\w+)*", name) else f"“{name}”"


def short_labels(names: Iterable[str], width: int) -> dict[str, str]:
    """All different. Of long names that start alike, each keeps the words at which it differs."""
    ordered, labels = sorted(set(names)), dict[str, str]()
    taken = {name for name in ordered if len(name) <= width}
    for at, name in enumerate(ordered):
        if len(name) <= width:
            labels[name] = name
            continue
        near = [other for other in ordered[max(at - 1, 0) : at + 2] if other != name]
        shared = max((_shared_start(name, other) for other in near), default=0)
        label = f"{name[: width - 1].rstrip()}…"
        if shared > width - 8:
            word = max(name.rfind(" ", 0, shared), name.rfind("_", 0, shared)) + 1
            rest = name[max(word, shared - width // 2) :] or name[-width // 2 :]
            label = f"…{rest}" if len(rest) < width else f"…{rest[: width - 2].rstrip()}…"
        label = stem = one_line(label)
        for number in range(2, len(ordered) + 2):
            if label not in taken:
                break
            label = f"{stem[: -len(str(number)) - 2]} #{number}"
        taken.add(label)
        labels[name] = label
    return labels


def _shared_start(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(eq, one, other))))


def sizes(effect: Effect) -> tuple[str, str]:
    """The estimate and its interval, with the digits that show on which side of none each lies."""
    values = effect.estimate, effect.low, effect.high
    if effect.measure == "difference":
        decimals = 1 - _magnitude(effect.high / 2 - effect.low / 2)
        decimals = min(decimals, 3 - _magnitude(effect.estimate)) if effect.estimate else decimals
        texts = [_rounded(x, max(decimals, -_magnitude(x)), trim=False) for x in values]
        texts[0] = f"+{texts[0]}" if effect.estimate > 0 else texts[0]
    else:
        texts = [_ratio(value) for value in values]
    return texts[0], f"{texts[1]} to {texts[2]}"


def per_unit(effect: Effect) -> tuple[str, str] | None:
    """For a straight line: the effect of a round step, and that step."""
    if (
        effect.shape != "line"
        or effect.label is not None
        or not isinstance(effect.start, float | int)
    ):
        return None
    assert isinstance(effect.end, float | int)
    half = effect.end / 2 - effect.start / 2
    step = 1.0 if 0.25 <= half < 10 else 10.0 ** _magnitude(2 * half)
    share = step / 2 / half
    if effect.measure == "difference":
        [size] = amounts([effect.estimate * share], digits=2 if share > 1 else 3)
        return f"+{size}" if effect.estimate > 0 else size, amounts([step])[0]
    return _ratio(exp(min(log(effect.estimate) * share, 700))), amounts([step])[0]


def _ratio(value: float) -> str:
    if not 0.1 <= value < 100:
        return amounts([value], digits=2)[0] if 1e-4 <= value < 1e6 else f"{value:.1g}"
    return f"{value:.{1 if value >= 10 else min(max(2, -_magnitude(value - 1)), 8)}f}"


def point_names(points: Sequence[Point]) -> list[str]:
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
