"""Failures, skips and warnings."""

from collections.abc import Mapping, Sequence

from benchbed.analysis.messages import Message
from benchbed.report.document import Entry, Table
from benchbed.report.wording import count, listing
from benchbed.results.study import status_words


def where(message: Message, names: Mapping[str, str]) -> str:
    """`names` replace the labels of some data sets."""
    datasets = (names.get(label, label) for label in message.splits)
    splits = count(sum(map(len, message.splits.values())), "split")
    return f"{listing(message.methods, 4)} on {listing(datasets, 3)} ({splits})"


def full_text(message: Message) -> str:
    return message.text + (" (The numbers vary.)" if message.varies else "")


def messages_table(
    messages: Sequence[Message], names: Mapping[str, str], limit: int = 200
) -> Table:
    rows = [
        (Entry(f"{status_words(m.kind)}: {where(m, names)}", gap=m.kind != "warning"), full_text(m))
        for m in messages
    ]
    caption = "Each distinct message once. results.csv has the status and reason of every cell."
    if len(rows) > limit:
        caption += f" {len(rows) - limit:,} more messages are not shown."
    return Table("problems", caption, ("Where", "Message"), rows[:limit], text_columns=(0, 1))
