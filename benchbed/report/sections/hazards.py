"""The tables of an answer for censored times: hazard ratios, and groups of like risk."""

from collections.abc import Sequence

from benchbed.analysis.answer import Answer
from benchbed.report.document import Table
from benchbed.report.outputs import amounts, point_names
from benchbed.report.wording import listing
from benchbed.results.explanation import COVERAGE, HazardRatio, RiskGroup


def hazard_table(answer: Answer, limit: int) -> Table | None:
    findings = list(enumerate(answer.findings[:limit], 1))
    rows = [
        (
            f"{number}. {finding.features[0]}",
            _contrast(each),
            _ratio(each.ratio),
            f"{_ratio(each.low)} to {_ratio(each.high)}",
        )
        for number, finding in findings
        for each in finding.hazard_ratios
    ]
    if not rows:
        return None
    caption = "Hazard ratios from one Cox model of all the findings"
    if adjusted := answer.reference.info.adjust:
        caption += f", adjusted for {listing(adjusted)}"
    caption += ". The intervals do not allow for the selection. SD is the standard deviation."
    if curved := [each.features[0] for _, each in findings if not each.hazard_ratios]:
        caption += f" No one ratio describes {listing(curved, 4)}: see the effects."
    header = "Finding", "For", "Hazard ratio", f"{COVERAGE:.0%} interval"
    return Table("hazard-ratios", caption, header, rows, text_columns=(0, 1))


def _contrast(ratio: HazardRatio) -> str:
    if ratio.step is not None:
        return f"a rise of {amounts([ratio.step])[0]} (1 SD)"
    return " against ".join(point_names([ratio.point, ratio.base]))


def _ratio(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def group_names(groups: Sequence[RiskGroup]) -> list[str]:
    return ["Low risk", *["Middle risk"] * (len(groups) - 2), "High risk"]


def risk_table(groups: Sequence[RiskGroup], target: str) -> Table:
    rows = [
        (
            name,
            f"{group.n_rows:,}",
            f"{group.n_events:,}",
            "not reached" if group.median is None else amounts([group.median])[0],
        )
        for name, group in zip(group_names(groups), groups, strict=True)
    ]
    caption = "The groups of held-out risk. The median is where a group's curve reaches 50%."
    return Table("risk-groups", caption, ("Group", "Rows", "Events", f"Median {target}"), rows)
