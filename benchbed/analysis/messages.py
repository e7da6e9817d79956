"""Failures, skips and warnings, each distinct message once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from benchbed.analysis.jobs import JobResult
from benchbed.results.labels import split_conditions

#: Any other kind is a fault, and comes first.
_ORDER = {"skipped": 1, "warning": 2}
_NUMBER = re.compile(r"(?<![\w.])\d+(\.\d+)?(e[-+]?\d+)?\b")


@dataclass
class Message:
    #: A cell's status, or "warning".
    kind: str
    #: The first of the texts, which differ at most in their numbers.
    text: str
    varies: bool = False
    #: Without their sizes and downstream models, which share one fit.
    methods: list[str] = field(default_factory=list)
    #: The splits on each data set.
    splits: dict[str, set[int]] = field(default_factory=dict)


def distinct_messages(
    results: Iterable[JobResult], references: Iterable[JobResult]
) -> list[Message]:
    """Failures first."""
    jobs = [(split_conditions(result.job.method)[0].label, result) for result in results]
    jobs += [("all columns", result) for result in references]
    merged: dict[tuple[str, str], Message] = {}
    for method, result in jobs:
        for cell in result.job.cells:
            texts = [("warning", warning) for warning in cell.warnings]
            if cell.status != "ok":
                texts.append((cell.status, cell.reason))
            for kind, text in texts:
                message = merged.setdefault((kind, _NUMBER.sub("#", text)), Message(kind, text))
                message.varies |= text != message.text
                if method not in message.methods:
                    message.methods.append(method)
                message.splits.setdefault(result.dataset, set()).add(cell.split)
    return sorted(merged.values(), key=lambda message: _ORDER.get(message.kind, 0))
