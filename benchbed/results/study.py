"""The results of one command: all that statistics, reports and tracking may read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from benchbed.data.dataset import Roles, Task

Status = Literal["ok", "failed", "skipped"]

#: The numeric columns of results.csv, in order.
METRICS = (
    "n_features",
    "n_selected",
    "fit_seconds",
    "accuracy",
    "balanced_accuracy",
    "auc",
    "r2",
    "rmse",
    "fdr",
    "recall",
    "null_rate",
    "top_p",
    # The number of features asked for, where n_selected is the number delivered.
    "top_k",
    # What guessing scores on the same test rows: the majority class's accuracy, or the mean's r2.
    "baseline",
    "n_train",
    "n_test",
    "spearman",
)
LOWER_IS_BETTER = frozenset({"rmse", "fdr", "null_rate", "n_selected", "fit_seconds"})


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


@dataclass(frozen=True)
class DatasetInfo:
    """What a report needs to know of a data set."""

    task: Task
    n_rows: int
    features: Sequence[str]
    target: str = "y"
    roles: Roles | None = None
    notes: Sequence[str] = ()
    #: True when each repeat draws new rows, so that training sets do not overlap.
    fresh_draws: bool = False
    #: For each feature that was ever selected, the others that carry nearly the same values.
    interchangeable: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Of the content (of the first draw), to tell namesakes apart in a merge.
    digest: str = ""


@dataclass(frozen=True, eq=False)
class Cell:
    """One method on one split. Arrays follow `DatasetInfo.features`."""

    split: int
    status: Status
    #: Why the cell failed or was skipped.
    reason: str = ""
    reused: bool = False
    #: Keys are from METRICS. A metric that does not apply is absent.
    metrics: Mapping[str, float] = field(default_factory=dict)
    #: None when the method does not select.
    selected: np.ndarray | None = None
    #: Higher is better. None when the method does not rank.
    scores: np.ndarray | None = None
    warnings: Sequence[str] = ()
    #: Sets of features that the method found to act together.
    interactions: Sequence[Sequence[str]] = ()
    #: Rows of (complexity, training error, validation error, 1 if chosen else 0).
    pareto_front: np.ndarray | None = None
    #: The key of the record in the cache.
    record: str = ""


@dataclass(frozen=True, eq=False)
class Job:
    """One method on every split of one data set."""

    method: Variant
    dataset: Variant
    cells: Sequence[Cell]
    #: The resolved configuration: method, dataset, protocol, seed and device.
    config: Mapping[str, Any] = field(default_factory=dict)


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
    #: For an analyst's table: the downstream model on all columns, by the label of the data set.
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
