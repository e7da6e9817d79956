"""Failures, skips and warnings, each distinct message once."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from benchbed.analysis.jobs import JobResult

_KINDS = ("failed", "skipped", "warning")
_NUMBER = re.compile(r"(?<![\w.])\d+(\.\d+)?(e[-+]?\d+)?\b")


@dataclass
class Message:
    kind: str
    method: str
    #: The first of the texts, which differ at most in their numbers.
    text: str
    varies: bool = False
    #: The number of cells on each data set.
    cells: Counter[str] = field(default_factory=Counter)


def distinct_messages(
    results: Iterable[JobResult], references: Iterable[JobResult]
) -> list[Message]:
    """Failures first."""
    jobs = [(result.method, result) for result in results]
    jobs += [("all columns", result) for result in references]
    merged: dict[tuple[str, str, str], Message] = {}
    for method, result in jobs:
        for cell in result.job.cells:
            texts = [("warning", warning) for warning in cell.warnings]
            if cell.status != "ok":
                texts.append((cell.status, cell.reason))
            counted = set()
            for kind, text in texts:
                key = kind, method, _NUMBER.sub("#", text)
                message = merged.setdefault(key, Message(kind, method, text))
                message.varies |= text != message.text
                message.cells[result.dataset] += key not in counted
                counted.add(key)
    return sorted(merged.values(), key=lambda message: _KINDS.index(message.kind))
