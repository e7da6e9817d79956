"""Failures, skips and warnings."""

from collections.abc import Sequence

from benchbed.analysis.messages import Message
from benchbed.report.document import Entry, Table
from benchbed.report.wording import count, listing


def where(message: Message) -> str:
    return f"{listing(message.cells, 3)} ({count(message.cells.total(), 'split')})"


def full_text(message: Message) -> str:
    return message.text + (" (The numbers vary.)" if message.varies else "")


def messages_table(messages: Sequence[Message], limit: int = 200) -> Table:
    rows = [
        (Entry(m.kind, gap=m.kind != "warning"), m.method, where(m), full_text(m)) for m in messages
    ]
    caption = "Each distinct message once. results.csv has the status and reason of every cell."
    if len(rows) > limit:
        caption += f" {len(rows) - limit:,} more messages are not shown."
    header = ("Kind", "Method", "Where", "Message")
    return Table("problems", caption, header, rows[:limit], text_columns=range(4))
