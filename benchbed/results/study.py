"""The results of one command: all that statistics, reports and tracking may read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from benchbed.data.dataset import Roles
from benchbed.data.decisions import Decision
from benchbed.errors import unknown
from benchbed.metrics import Metric
from benchbed.metrics.standard import STABILITY, STANDARD
from benchbed.outcomes import Family
from benchbed.results.explanation import Explanation
from benchbed.tasks import as_task

Status = Literal["ok", "failed", "skipped", "timeout"]


def status_words(status: str) -> str:
    """As in "3 splits timed out"."""
    return "timed out" if status == "timeout" else status


@dataclass(frozen=True)
class Variant:
    """A method or data set, with the values of the parameters that the command varies."""

    name: str
    swept: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """The name in every output, such as `nn[noise_var=0.4]`."""
        settings = ",".join(f"{key}={value}" for key, value in self.swept.items())
        return f"{self.name}[{settings}]" if settings else self.name

    def without(self, *keys: str | None) -> "Variant":
        """A key that is swept for a method reaches its source too, and goes from both."""
        rest = {k: v for k, v in self.swept.items() if k.removeprefix("source.") not in keys}
        return Variant(self.name, rest)


@dataclass(frozen=True)
class DatasetInfo:
    """What a report needs to know of a data set."""

    task: Family
    n_rows: int
    features: Sequence[str]
    target: str = "y"
    roles: Roles | None = None
    #: True when each draw has other true features. `roles` is then None.
    roles_vary: bool = False
    notes: Sequence[str] = ()
    #: True when each repeat draws new rows, so that training sets do not overlap.
    fresh_draws: bool = False
    #: The mean share of its test rows that a split has in common with another.
    test_overlap: float = 0.0
    #: For each feature that was ever selected, the others that carry nearly the same values.
    interchangeable: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Of the content (of the first draw), to tell namesakes apart in a merge.
    digest: str = ""
    #: Of that content in single precision, which is alike on every machine, and of the first split.
    sample_digest: str = ""
    #: The share of the rows in each class, by its label. Empty in format 1.
    class_shares: Mapping[str, float] = field(default_factory=dict)
    #: The features that are in every model, and are no candidates.
    adjust: Sequence[str] = ()
    #: Which of "event", "order", "weights" and "groups" it has, each with its column's name or "".
    design: Mapping[str, str] = field(default_factory=dict)
    #: For censored times.
    n_events: int | None = None
    #: What was inferred from the table. Their sentences are among the notes.
    decisions: Sequence[Decision] = ()
    #: As `Encoded.pos_label`.
    pos_label: str = ""
    is_sparse: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "task", as_task(self.task))


@dataclass(frozen=True, eq=False)
class Cell:
    """One method on one split. Arrays follow `DatasetInfo.features`."""

    split: int
    status: Status
    #: Why the cell failed or was skipped.
    reason: str = ""
    reused: bool = False
    #: By the names in `Study.metrics`. A metric that does not apply is absent.
    metrics: Mapping[str, float] = field(default_factory=dict)
    #: None when the method does not select.
    selected: np.ndarray | None = None
    #: Higher is better. None when the method does not rank.
    scores: np.ndarray | None = None
    #: Its findings, each with its lead first. Empty when the method reports no sets.
    sets: Sequence[Sequence[str]] = ()
    set_probabilities: Sequence[float] = ()
    warnings: Sequence[str] = ()
    #: Sets of features that the method found to act together.
    interactions: Sequence[Sequence[str]] = ()
    #: Further tables that the method gave, by name.
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    #: The parameters that the method chose.
    tuned: Mapping[str, Any] = field(default_factory=dict)
    #: The key of the record in the cache, which follows from all that decides it.
    record: str = ""


@dataclass(frozen=True, eq=False)
class Job:
    """One method on every split of one data set."""

    method: Variant
    dataset: Variant
    cells: Sequence[Cell]
    #: The resolved configuration, from `JobSpec.to_config`.
    config: Mapping[str, Any] = field(default_factory=dict)
    #: The fingerprint of its code. Empty in format 1, which recorded none.
    code: str = ""
    #: For the job that answers for a user's table.
    explanation: Explanation | None = None


@dataclass(frozen=True)
class Published:
    """A figure from a paper. Ours is the mean over the jobs that match."""

    source: str
    method: str
    metric: str
    value: float
    sd: float | None = None
    #: A data set's name, or None for all of them.
    dataset: str | None = None
    #: Swept values that the data set must have. A null value asks that the key be absent.
    where: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Study:
    """Everything that one command found."""

    jobs: Sequence[Job]
    #: By the label of the data set.
    datasets: Mapping[str, DatasetInfo]
    #: For an analyst's table: the reference model on all columns, by the label of the data set.
    #: These are in no comparison and not in results.csv.
    references: Mapping[str, Job] = field(default_factory=dict)
    title: str = ""
    #: Shell commands that reproduce the study; several after a merge.
    commands: Sequence[str] = ()
    config: Mapping[str, Any] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    published: Sequence[Published] = ()
    #: What an experiment's author tells the reader, such as where it differs from its paper.
    notes: Sequence[str] = ()
    #: Tags this study's runs in MLflow.
    id: str = ""
    #: What `metrics=[...]` added.
    further_metrics: Mapping[str, Metric] = field(default_factory=dict)

    @property
    def metrics(self) -> dict[str, Metric]:
        """The numeric columns of results.csv, in order."""
        return {**STANDARD, **self.further_metrics}

    def metric(self, name: str) -> Metric:
        """Any that methods can be compared by."""
        known = {**self.metrics, STABILITY.name: STABILITY}
        if name not in known:
            raise unknown("stats.metric", name, known)
        return known[name]
