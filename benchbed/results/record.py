"""What a method answered on one split: the only source of metrics."""

from dataclasses import dataclass

from benchbed.data.dataset import Task

RECORD_FORMAT = 1


@dataclass(frozen=True)
class Record:
    """Plain values only, so that JSON holds it. Features and classes are given by position."""

    task: Task
    features: list[str]
    classes: list[str]
    #: For each feature, the true feature that it is or copies, or -1 for noise. None if unknown.
    truth: list[int] | None
    seed: int
    n_train: int
    test_rows: list[int]
    y_test: list[float]
    #: The majority class, or the mean, of the training rows.
    guess: float
    #: None when the method does not select.
    selected: list[int] | None
    scores: list[float] | None
    top_k: int | None
    predictions: list[float]
    #: (test rows, classes), higher meaning likelier. None when the method gives none.
    class_scores: list[list[float]] | None
    interactions: list[list[int]]
    pareto_front: list[list[float]] | None
    seconds: float
    warnings: list[str]
    format: int = RECORD_FORMAT
