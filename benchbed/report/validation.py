"""What `benchbed validate` says."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchbed.analysis.validation import CALIBRATION, LEVEL, Figure, Scored
from benchbed.design import Design
from benchbed.metrics.standard import STANDARD
from benchbed.model.intervals import COVERAGE
from benchbed.model.outcome_columns import OutcomeColumns
from benchbed.report.document import Headline, Table
from benchbed.report.wording import capital, count, number

#: The usual least number of events, or of rows of the rarer classes, for an external validation.
_ENOUGH_EVENTS = 100


def validation_blocks(
    scored: Scored, figures: Sequence[Figure], target: OutcomeColumns, design: Design, file: str
) -> Iterator[Headline | Table]:
    family, subject = scored.schema.task, _subject(scored, target)
    size = family.effective_size(scored.y)
    rows = count(len(scored.y), "row") + (
        f" with {count(size, 'event')}" if family.is_censored else ""
    )
    headline = f"The model was scored on {rows} of {file}."
    by_name = {each.name: each for each in figures}
    if main := by_name.get("auc") or by_name.get(family.default_metric):
        headline = f"On {rows} of {file}, the model scores {_phrase(main)}."
    details = [_verdict([each for each in figures if each.name in CALIBRATION])]
    if size < _ENOUGH_EVENTS:
        details.append("These are few cases for a validation, so read the intervals.")
    yield Headline(headline, details)

    caption = (
        f"Scores and calibration, with {LEVEL:.0%} bootstrap intervals{_drawn(target, design)}."
    )
    table = [
        [
            capital(_label(each.name)),
            *(number(value, STANDARD.get(each.name)) for value in each[1:]),
            f"{CALIBRATION[each.name][1]:g}" if each.name in CALIBRATION else "",
        ]
        for each in figures
    ]
    yield Table("scores", caption, ("Measure", "Estimate", "Low", "High", "Ideal"), table)

    groups = [
        [f"{n:,}", number(predicted, None), "" if np.isnan(observed) else number(observed, None)]
        for n, predicted, observed in scored.groups()
    ]
    caption = f"Calibration of {subject}, in groups of like prediction."
    yield Table("calibration", caption, ("Rows", "Predicted", "Observed"), groups, text_columns=())


def _subject(scored: Scored, target: OutcomeColumns) -> str:
    schema, name = scored.schema, target.column.name
    if schema.task.is_censored:
        return f"the chance of the event by {name} = {scored.at:g} (observed by Kaplan-Meier)"
    if not schema.task.has_classes:
        return f"the mean of {name}"
    if schema.positive is None:
        return f"the probability of each row's predicted {name}"
    return f"the chance that {name} is {schema.classes[schema.positive]}"


def _label(name: str) -> str:
    return CALIBRATION[name][0] if name in CALIBRATION else STANDARD[name].label


def _phrase(figure: Figure) -> str:
    estimate, low, high = (number(value, STANDARD.get(figure.name)) for value in figure[1:])
    interval = f" ({LEVEL:.0%} interval {low} to {high})" if low else ""
    return f"{_label(figure.name)} {estimate}{interval}"


def _verdict(figures: Sequence[Figure]) -> str:
    tested = [each for each in figures if each.low is not None]
    off = [each for each in tested if each.excludes(CALIBRATION[each.name][1])]
    # An interval of whole numbers holds more than its share, which is no fault.
    off = [each for each in off if each.name != "coverage" or each.estimate < COVERAGE]
    if off:
        faults = (f"{_phrase(each)}, against {CALIBRATION[each.name][1]:g}" for each in off)
        return f"Its calibration is off in these rows: {'; '.join(faults)}."
    if tested:
        return "These rows show no fault in its calibration."
    return "These rows are too few, or too alike, to test its calibration."


def _drawn(target: OutcomeColumns, design: Design) -> str:
    text = ""
    if design.groups is not None and target.groups:
        text = f" that count each {target.groups.name} as one observation"
    elif design.order is not None and target.order:
        text = f" that count a stretch of {target.order.name} as one observation"
    if design.weights is not None and target.weights:
        text += f". Rows are weighted by {target.weights.name}"
    return text
