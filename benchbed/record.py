"""What a method answered on one split: the only source of metrics."""

from dataclasses import dataclass, field
from typing import Any

from benchbed.outcomes import Family


@dataclass(frozen=True, kw_only=True)
class Record:
    """Plain values only. Features and classes are given by position."""

    task: Family
    features: list[str]
    classes: list[str]
    #: Of two classes, the one that scores are about.
    positive: int | None = None
    #: For each feature, the true feature that it is or copies, or -1 for noise. None if unknown.
    truth: list[int] | None
    #: The pairs of true features that act together. None if unknown.
    true_pairs: list[list[int]] | None = None
    seed: int
    n_train: int
    test_rows: list[int]
    y_test: list[float]
    #: Where `y_test` holds censored times, whether each ended in the event.
    events: list[bool] | None = None
    #: Of the test rows.
    weights: list[float] | None = None
    exposure: list[float] | None = None
    #: The features that were in every model, and were no candidates.
    adjusted: list[int] = field(default_factory=list)
    #: The majority class, or the mean, of the training rows.
    guess: float
    #: None when the method does not select.
    selected: list[int] | None
    scores: list[float] | None
    #: For each feature, the least `fdr` that selects it, where that is all that `fdr` decides.
    q_values: list[float] | None = None
    #: Disjoint sets of features, each with its lead first. None when the method reports none.
    sets: list[list[int]] | None = None
    set_probabilities: list[float] | None = None
    interactions: list[list[int]] = field(default_factory=list)
    #: Whether the method looks for interactions, so that having none is an answer.
    seeks_interactions: bool = False
    #: Further tables that the method gave, by name.
    extras: dict[str, list[list[float]]] = field(default_factory=dict)
    #: The parameters that the method chose, from `best_params_`.
    tuned: dict[str, Any] = field(default_factory=dict)
    top_k: int | None = None
    #: None in the record of a selection for which no model has predicted.
    predictions: list[float] | None = None
    #: (test rows, classes), higher meaning likelier. None when the model gives none.
    class_scores: list[list[float]] | None = None
    #: For censored times: pairs of a time and the cumulative hazard's logarithm at a risk of 0.
    hazard: list[list[float]] | None = None
    #: The method's own cross-validated predictions of some training rows, if it gives any: (rows,
    #: classes) probabilities, or (rows, 1) risks or means per unit of exposure.
    cv_rows: list[int] | None = None
    cv_predictions: list[list[float]] | None = None
    #: Whether the method has a `predict` of its own.
    predicts: bool = True
    seconds: float
    #: None in a record of an earlier format.
    cpu_seconds: float | None = None
    #: Of its process, where the system tells it.
    peak_memory_mb: float | None = None
    warnings: list[str]
