"""What was inferred about a table and acted on. Each is shown beside the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_ALIKE = "their errors correlate at {strength:.2f}"
_AS_GROUPS = "so they are analysed as {count:,} groups, and scores are for new groups."
_IN_TIME = (
    "errors correlate at {strength:.2f} from one row to the next, so the rows are analysed as a "
    "time series, and scores are for later rows."
)
_LEAK = "The answer is for the other columns: {columns} gives the target away, since "

#: By kind and basis.
_SENTENCES: Mapping[tuple[str, str], str] = {
    ("groups", "identifier"): "Rows with the same {columns} belong together, " + _AS_GROUPS,
    ("groups", "stem"): "Rows whose {columns} starts the same belong together, " + _AS_GROUPS,
    ("groups", "column"): f"Rows with the same {{columns}} are alike, and {_ALIKE}, {_AS_GROUPS}",
    ("groups", "runs"): f"The file has runs of rows that are alike, and {_ALIKE}, {_AS_GROUPS}",
    ("groups", "likeness"): f"The rows fall into tight clusters, and {_ALIKE}, {_AS_GROUPS}",
    ("groups", "copies"): "{count:,} row(s) repeat an earlier one. Copies count as one row, and "
    "stay on one side of every split.",
    ("levels", "column"): "{columns} is one feature, of {count:,} levels. Scores are for new rows "
    "of known levels; dataset.groups={value} scores new ones.",
    ("order", "clock"): "In the order of {columns}, " + _IN_TIME,
    ("order", "position"): "In the order of the file, " + _IN_TIME,
    ("event", "time"): "{columns} look like a follow-up time and its event, so the time is taken "
    "as censored, with '{value}' marking an event.",
    ("event", "flag"): "{columns} look like a follow-up time and its event, so the answer is for "
    "the time until the event ('{value}'), and not for whether one was seen.",
    ("leak", "copy"): _LEAK + "it is the target in another form.",
    ("leak", "near_copy"): _LEAK + "it rises or falls with the target in nearly every row.",
    ("leak", "lookup"): _LEAK + "its value tells the outcome in {share} of the rows.",
    ("leak", "presence"): _LEAK + "it is filled in, or not 0, for one outcome only, which tells "
    "the outcome in {share} of the rows.",
    ("leak", "band"): _LEAK + "each of its values is a range of the target.",
    ("leak", "endpoint"): "The answer is for the other columns: {columns} would give the target "
    "away, as another outcome of the same follow-up.",
    ("leak", "parts"): "The answer is for the other columns: {columns} give the target away, since "
    "they spell out its classes.",
    ("leak", "identity"): "The answer is for the other columns: {columns} give the target away, "
    "since it is their sum, difference, product or ratio.",
    ("kept", "leak"): "{columns} all but gives the target away, and stays because you named it. "
    "The answer is only about the little that it leaves unexplained.",
    ("task", "fit"): "The task is {value}.",
    ("formula", "column"): "The target is almost exactly a formula of {columns}. That is taken as "
    "the answer; dataset.drop leaves out any that is part of the outcome.",
    ("calendar", "date"): "Added {columns}, from the dates.",
    ("baseline", "identifier"): "{columns}: given once for each '{value}', so copied to its other "
    "rows.",
}
_SHOWN = 8


@dataclass(frozen=True)
class Decision:
    #: "groups", "levels", "order", "event", "task", "leak", "kept", "formula", "calendar" or
    #: "baseline".
    kind: str
    #: What showed it.
    basis: str
    columns: Sequence[str] = ()
    #: The override that declines it, if it changed anything.
    declined_by: str = ""
    #: Of groups, copies or levels.
    count: int = 0
    #: The errors' correlation, or the share of rows in which a leak tells the outcome.
    strength: float = 0.0
    #: A label or a name that the sentence quotes.
    value: str = ""

    @property
    def sentence(self) -> str:
        names = [f"'{name}'" for name in self.columns[:_SHOWN]]
        if len(self.columns) > _SHOWN:
            names.append(f"{len(self.columns) - _SHOWN:,} more")
        columns = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
        share = "all" if self.strength == 1 else f"{int(100 * self.strength)}%"
        text = _SENTENCES[self.kind, self.basis].format(
            **{**vars(self), "columns": columns, "share": share}
        )
        return f"{text} {self.declined_by} declines this." if self.declined_by else text
