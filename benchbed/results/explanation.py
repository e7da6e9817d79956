"""The answer for a user's table, from one fit on all its rows. Plain values in the user's units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Direction = Literal["up", "down", "mixed", ""]
#: Of a column in no finding. It is `redundant` if it is related to the target alone and shows no
#: relation to what the findings leave unexplained, and `related` if it shows one to both.
Relation = Literal["redundant", "related", "none"]
#: Which columns a saved model reads, beside the covariates.
ModelKind = Literal["findings", "panel", "all_columns"]

#: The stated rate of an importance's interval and of an effect's band, at each point.
COVERAGE = 0.95


@dataclass(frozen=True)
class Effect:
    """The expected target as one column varies. Accumulated local effects, for a number."""

    #: Rising values of a numeric column, or the levels of a text column. None, if it is last,
    #: stands for a missing cell.
    points: Sequence[float | str | None]
    #: The share of the rows that lie nearest to each point.
    shares: Sequence[float]
    #: Each is (outputs, points). See `Explanation.outputs`. For censored times they are log hazard
    #: ratios to an average row.
    values: Sequence[Sequence[float]]
    low: Sequence[Sequence[float]]
    high: Sequence[Sequence[float]]
    #: The largest change: its output, and the positions of the two points, in their order.
    change: Sequence[int]


@dataclass(frozen=True)
class HazardRatio:
    """From one Cox model of all the findings and adjusted columns, with its interval."""

    ratio: float
    low: float
    high: float
    #: It compares the value `point` with `base`, where None stands for missing.
    point: float | str | None
    base: float | str | None
    #: Or else it is for a rise of this much, which is one standard deviation.
    step: float | None


@dataclass(frozen=True)
class Finding:
    #: At least one of them matters. The first is the lead, which the model reads.
    features: Sequence[str]
    #: None if the method gives none.
    probability: float | None = None
    #: The held-out score lost without it, and its interval. The score is R², for classes that of
    #: the probabilities, and for censored times the concordance.
    importance: float | None = None
    importance_low: float | None = None
    importance_high: float | None = None
    #: Empty for text.
    direction: Direction = ""
    effect: Effect | None = None
    #: Of each feature after the lead, if it took the lead's place.
    member_directions: Sequence[Direction] = ()
    #: Of the lead, when no other column is held.
    direction_alone: Direction = ""
    #: For censored times, unless the direction is mixed or the events are too few.
    hazard_ratios: Sequence[HazardRatio] = ()


@dataclass(frozen=True)
class PairEffect:
    """The expected target as two leads that act together vary."""

    features: Sequence[str]
    #: For each of the two, as `Effect.points`.
    points: Sequence[Sequence[float | str | None]]
    #: The position in `Explanation.outputs` of what is shown.
    output: int
    #: (points of the first, points of the second). None where the table has no row nearby.
    values: Sequence[Sequence[float | None]]


@dataclass(frozen=True)
class Thresholds:
    """For two classes: what the splits' test rows say of the model's probabilities."""

    #: The share of the positive class.
    base_rate: float
    #: Rows of (threshold, share of rows flagged, precision, recall), by rising threshold.
    curve: Sequence[Sequence[float]]
    #: Rows of (mean probability, observed share, rows), by rising probability.
    calibration: Sequence[Sequence[float]]


@dataclass(frozen=True)
class RiskGroup:
    """Rows of like held-out risk, and their Kaplan-Meier curve."""

    n_rows: int
    n_events: int
    #: None if over half are without the event at the last time.
    median: float | None
    times: Sequence[float]
    #: The share with no event up to each time.
    shares: Sequence[float]


@dataclass(frozen=True)
class Audit:
    """The same method, on outcomes planted on the table's own columns. Means over them."""

    outcomes: int
    n_true: int
    #: The share of an outcome's variance that its true columns explain.
    signal: float
    set_fdr: float
    set_recall: float
    #: Their standard errors; None for one outcome.
    set_fdr_error: float | None
    set_recall_error: float | None


@dataclass(frozen=True)
class SavedModel:
    """What the model that was fitted on all rows is, and how its procedure did."""

    kind: ModelKind
    #: The columns that it needs.
    features: Sequence[str]
    #: The share of each member of a stack. Empty for the method's own or the downstream model.
    members: Mapping[str, float]
    #: False if the findings' model was asked for.
    is_chosen: bool
    #: If it was chosen, the splits that chose each kind, the commonest first.
    split_kinds: Mapping[ModelKind, int] = field(default_factory=dict)
    #: By the split's number: the metrics of the model that was chosen in its training rows.
    scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Explanation:
    #: The most important first.
    findings: Sequence[Finding]
    #: What effects are about: the target; the positive one of two classes; or each of more.
    outputs: Sequence[str]
    #: The mean of each output over all rows.
    means: Sequence[float]
    #: True if the method selects nothing itself, so that the findings are the columns whose
    #: importance is above 0 beyond doubt, and the model reads every column.
    by_importance: bool = False
    #: The held-out score of which importances are parts. The findings were chosen on those rows.
    explained: float | None = None
    #: Tuples of leads that act together, and the effects of the strongest pairs.
    interactions: Sequence[Sequence[str]] = ()
    pairs: Sequence[PairEffect] = ()
    #: Each column in no finding, those most related to the target first.
    others: Mapping[str, Relation] = field(default_factory=dict)
    #: The correlation with the target that a lone column needs, for a test of all the columns to
    #: show it four times in five.
    detectable_correlation: float = 1.0
    thresholds: Thresholds | None = None
    #: For censored times, by rising risk.
    risk_groups: Sequence[RiskGroup] = ()
    #: By the split's number: the metrics of the reference on the adjusted columns alone.
    adjusted_alone: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    audit: Audit | None = None
    #: Warnings of the fit on all rows, and what could not be computed or saved.
    notes: Sequence[str] = ()
    saved: SavedModel | None = None
    #: The saved model. A result folder keeps it as a file of its own.
    model: bytes | None = field(default=None, repr=False)
