"""The answer for a user's table, from one fit on all its rows. Plain values in the user's units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from benchbed.outcomes.family import Measure

#: A value of a column: a number, a level, or None for a missing cell.
Point = float | str | None
Direction = Literal["up", "down", "mixed", ""]
Role = Literal["finding", "covariate", "other"]
Scope = Literal["overall", "within", "between"]
#: What the interval of a column in no finding allows. `related` shows an effect, also when all
#: such columns are allowed for, and `suggestive` only when they are not. `small` excludes all but
#: a negligible one. `undecided` allows both none and one that matters.
Relation = Literal["related", "suggestive", "small", "undecided"]
#: Which columns a saved model reads, beside the covariates.
ModelKind = Literal["findings", "panel", "all_columns"]

#: The stated rate of every interval, and of a band at each point.
COVERAGE = 0.95


@dataclass(frozen=True)
class Effect:
    """A row of effects.csv: the change as a column goes from `start` to `end`, with others held."""

    feature: str
    role: Role
    start: Point
    end: Point
    measure: Measure
    estimate: float
    low: float
    high: float
    p_value: float
    scope: Scope = "overall"
    #: Of more than two unordered classes, the one that it is about.
    label: str | None = None
    #: Whether it is the one of its column that the direction and the sentence are about.
    leads: bool = False
    #: A `line` has one effect for each unit, which a `curve` has not. Neither is a flag or a level.
    shape: Literal["line", "curve", ""] = ""
    #: The column whose place it took in the regression, since the two cannot both be held.
    instead_of: str = ""
    #: The end at which the rows have no event, or only one class, so that a prior sets the size.
    separated: Literal["start", "end", ""] = ""
    #: Of an effect between groups: whether it was shown to differ from the one within them.
    differs: bool = False
    #: Of an effect in a subgroup: the column that modifies it, and that column's value.
    modifier: str = ""
    given: Point = None

    @property
    def null(self) -> float:
        """The estimate of no effect."""
        return 0.0 if self.measure == "difference" else 1.0

    @property
    def is_clear(self) -> bool:
        return not self.low <= self.null <= self.high


@dataclass(frozen=True)
class EffectCurve:
    """The expected target as one column varies, averaged over the rows' other columns."""

    #: Rising values of a numeric column, or the levels of a text column. Missing comes last.
    points: Sequence[Point]
    #: The share of the rows that lie nearest to each point.
    shares: Sequence[float]
    #: Each is (outputs, points). See `Explanation.outputs`. For censored times they are log hazard
    #: ratios to an average row, and for counts they are per unit of any exposure.
    values: Sequence[Sequence[float]]
    low: Sequence[Sequence[float]]
    high: Sequence[Sequence[float]]
    #: The output that changes most.
    output: int
    #: The positions of the points that a sentence names: the ends of the leading effect, or those
    #: of a curve that turns with the turning point between them.
    path: Sequence[int]
    #: Whether rows that lack the column were shown to differ.
    missing_differs: bool = False
    #: The positions of the points after which the curve jumps.
    steps: Sequence[int] = ()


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
    #: Empty for text. Of several classes, it is about the `output` of the lead's curve.
    direction: Direction = ""
    #: Of each feature after the lead, if it took the lead's place.
    member_directions: Sequence[Direction] = ()
    #: Of the lead, when no other finding is held. Empty unless it is clear.
    direction_alone: Direction = ""


@dataclass(frozen=True)
class RegressionInfo:
    """What a reader must know of the regression behind the effects."""

    #: Fewer than the table's, if that is very long.
    n_rows: int
    #: The rows that were weighed down.
    n_outliers: int
    #: Whether the findings were so many for the rows that their slopes were shrunk.
    shrunk: bool
    #: An effect up to this is negligible: a difference, or a ratio above 1.
    negligible: float
    #: The columns that the others nearly determine, whose effects span less than their quartiles.
    narrowed: Sequence[str] = ()


@dataclass(frozen=True)
class PairEffect:
    """The expected target as two leads that act together vary."""

    features: Sequence[str]
    #: For each of the two, as `EffectCurve.points`.
    points: Sequence[Sequence[Point]]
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
    #: Rows of (time, rows still followed), at round times that all groups share.
    at_risk: Sequence[Sequence[float]] = ()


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
    #: What effects are about: the target; the positive one of two classes; each of more; or the
    #: level that is reached or passed.
    outputs: Sequence[str]
    #: The mean of each output over all rows.
    means: Sequence[float]
    #: True if the method selects nothing itself, so that the findings are the columns that add to
    #: the regression beyond doubt, and the model reads every column.
    by_importance: bool = False
    #: False if the method said that its inference had not converged.
    settled: bool = True
    #: The held-out score of which importances are parts. The findings were chosen on those rows.
    explained: float | None = None
    #: None if it failed, or in format 2, whose curves came from the method's own predictions.
    regression: RegressionInfo | None = None
    #: Those of the covariates, the findings and the other columns, in that order.
    effects: Sequence[Effect] = ()
    #: Of the leads and the covariates.
    curves: Mapping[str, EffectCurve] = field(default_factory=dict)
    #: Tuples of leads or covariates that act together, the effects of the strongest pairs, and
    #: the effect of one of a pair at some values of the other.
    interactions: Sequence[Sequence[str]] = ()
    pairs: Sequence[PairEffect] = ()
    subgroups: Sequence[Effect] = ()
    #: Each column in no finding, the likeliest to add first.
    others: Mapping[str, Relation] = field(default_factory=dict)
    #: Those of them that are related to the target when no finding is held.
    related_alone: Sequence[str] = ()
    #: The correlation with the target that a lone column needs, for a test of all the columns to
    #: show it four times in five.
    detectable_correlation: float = 1.0
    thresholds: Thresholds | None = None
    #: For more than two classes, by label: the held-out recall, precision and AUC against the rest.
    by_class: Mapping[str, Sequence[float | None]] = field(default_factory=dict)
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
