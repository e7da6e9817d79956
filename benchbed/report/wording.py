"""Numbers and names as the reader sees them."""

import re
from collections.abc import Container, Iterable
from math import inf

from benchbed.analysis.ranking import Scores
from benchbed.metrics import Metric
from benchbed.results.study import DatasetInfo
from benchbed.terminal_text import printable

GAP_NOTE = " * Some splits failed, timed out or were skipped."


def score_label(analysis: Scores) -> str:
    return " or ".join(analysis.metric(name).label for name in analysis.score_metrics)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float | None, metric: Metric | None) -> str:
    """A metric with no upper bound may be in any units, so a small value keeps three digits."""
    if value is None:
        return ""
    if metric and metric.is_count:
        return f"{value:,.1f}"
    any_units = metric is None or (metric.bounds[1] == inf and metric.kind != "cost")
    if abs(value) >= 1e7 or (any_units and 0 < abs(value) < 0.01):
        return f"{value:.3g}"
    decimals = 3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0
    return f"{value:z,.{decimals}f}"


def mean_count(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def seconds(value: float | None) -> str:
    """Two digits, or whole seconds: more would not repeat."""
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 10 else f"{round(value, 4):.2g}"


def percent(share: float) -> str:
    """Rounding never turns "almost always" into 100%, or "once" into 0%."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def p_number(p: float | None, decimals: int = 4) -> str:
    if p is None:
        return ""
    return "< 0.0001" if p < 1e-4 else f"{p:.{decimals}f}"


def p_phrase(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.3g}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(names: Iterable[str], limit: int = 8, joint: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    shown = list(names)
    if len(shown) > limit + 1:
        shown = [*shown[:limit], f"{len(shown) - limit:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def starred(name: str, incomplete: Container[str]) -> str:
    """Marked if some split has no result. `gap_note` explains the mark."""
    return f"{name}*" if name in incomplete else name


def gap_note(names: Iterable[str], incomplete: Container[str]) -> str:
    return GAP_NOTE if any(name in incomplete for name in names) else ""


def describe(info: DatasetInfo) -> str:
    return f"{info.task.label}, {count(info.n_rows, 'row')}, {count(len(info.features), 'feature')}"


def one_line(text: str) -> str:
    """Without the characters that steer a terminal or break XML."""
    return re.sub("[\t\n\ufffe\uffff]", " ", printable(text))


def shortened(text: str, width: int) -> str:
    """Cut from the middle: long names tend to differ at one end."""
    text = one_line(text)
    if len(text) <= width:
        return text
    return f"{text[: width // 2]}…{text[width // 2 - width + 1 :]}"
