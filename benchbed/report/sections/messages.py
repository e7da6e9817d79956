"""Failures, skips and warnings, each distinct message once."""

import re
from collections import Counter
from dataclasses import dataclass, field

from benchbed.analysis.study import Analysis
from benchbed.report.document import Entry, Table
from benchbed.report.wording import count, listing

_KINDS = ("failed", "skipped", "warning")
_NUMBER = re.compile(r"(?<![\w.])\d+(\.\d+)?(e[-+]?\d+)?\b")


@dataclass
class Problem:
    kind: str
    method: str
    #: The first of the messages, which differ at most in their numbers.
    message: str
    varies: bool = False
    #: The number of cells on each data set.
    cells: Counter[str] = field(default_factory=Counter)

    @property
    def where(self) -> str:
        return f"{listing(self.cells, 3)} ({count(self.cells.total(), 'split')})"

    @property
    def text(self) -> str:
        return self.message + (" (The numbers vary.)" if self.varies else "")


def problems(found: Analysis) -> list[Problem]:
    """Failures first."""
    jobs = [(outcome.method, outcome) for outcome in found.outcomes]
    jobs += [("all columns", outcome) for outcome in found.references.values()]
    merged: dict[tuple[str, str, str], Problem] = {}
    for method, outcome in jobs:
        for cell in outcome.job.cells:
            messages = [("warning", warning) for warning in cell.warnings]
            if cell.status != "ok":
                messages.append((cell.status, cell.reason))
            counted = set()
            for kind, message in messages:
                key = kind, method, _NUMBER.sub("#", message)
                problem = merged.setdefault(key, Problem(kind, method, message))
                problem.varies |= message != problem.message
                problem.cells[outcome.dataset] += key not in counted
                counted.add(key)
    return sorted(merged.values(), key=lambda problem: _KINDS.index(problem.kind))


def problems_table(found: list[Problem], limit: int = 200) -> Table:
    rows = [(Entry(p.kind, gap=p.kind != "warning"), p.method, p.where, p.text) for p in found]
    caption = "Each distinct message once. results.csv has the status and reason of every cell."
    if len(rows) > limit:
        caption += f" {len(rows) - limit:,} more messages are not shown."
    header = ("Kind", "Method", "Where", "Message")
    return Table("problems", caption, header, rows[:limit], text_columns=range(4))
