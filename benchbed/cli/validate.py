"""`benchbed validate`: a saved model's scores and calibration on new rows that hold the outcome."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchbed.analysis.validation import Figure, Scored
from benchbed.cli.model_command import ModelCommand, own_keys
from benchbed.cli.output import make_console
from benchbed.data.clean.missing import as_codes
from benchbed.data.encoded import Schema
from benchbed.data.read.cells import listed
from benchbed.data.schema import Column
from benchbed.errors import UserError
from benchbed.model.calibration import Risks
from benchbed.model.cohort import Cohort
from benchbed.model.outcome_columns import OutcomeColumns
from benchbed.model.raw import Model
from benchbed.report.render.terminal import show
from benchbed.report.validation import validation_blocks
from benchbed.results.atomic import write_atomically
from benchbed.tasks import positive_class

_COLUMN_KEYS = ("event", "weights", "groups", "order")
_KEYS = ("target", *_COLUMN_KEYS, "event_value")
_HEADER = "metric,estimate,low,high\n"


def validate(words: Sequence[str]) -> int:
    command = ModelCommand.read("validate", words, _KEYS)
    model, out = command.model, command.out
    if out is not None:
        _check_out(out)
    target = _target(model, command.settings)
    with own_keys():
        table = command.load_rows([each.name for each in _columns(target)])
        notes, schema = list(table.notes), model.fitted.schema
        cohort = Cohort.read(table.frame, target, schema, table.notation, notes)
        _check_named(table.frame, target, command.settings, cohort)
        at = command.at if command.at is not None else _usual_time(model, cohort.y)
        frame = table.frame.iloc[cohort.rows]
        predictions = model.predict_with_notes(frame, notes, table.notation, at)
    command.warn(notes)
    schema = _with_positive(schema, target, cohort.y)
    scored = Scored(schema, cohort.y, predictions, cohort.design.weights, at)
    figures = scored.figures(cohort.design.clusters)
    console = make_console()
    show(validation_blocks(scored, figures, target, cohort.design, command.new.name), console)
    if out is not None:
        write_atomically(out, _as_csv(figures))
        console.print(f"\nScores: {out}", soft_wrap=True)
    return 0


def _target(model: Model, settings: Mapping[str, Any]) -> OutcomeColumns:
    """What the model records, under the names that the user gave. `false` declines a column."""
    if (target := model.fitted.target) is None:
        if "target" not in settings:
            event = " event=COLUMN" if model.fitted.schema.task.is_censored else ""
            raise UserError(
                "The model is of an earlier format, which does not record its target's name. Give "
                f"it: target=COLUMN{event}."
            )
        target = OutcomeColumns(Column(""))
    if not model.fitted.schema.task.is_censored and settings.keys() & {"event", "event_value"}:
        raise UserError("event and event_value are for a model of censored times. Remove them.")
    changes: dict[str, Any] = {
        "column": replace(target.column, name=settings.get("target", target.column.name))
    }
    for key in settings.keys() & _COLUMN_KEYS:
        name, old = settings[key], getattr(target, key)
        is_declined = key != "event" and name.lower() == "false"
        changes[key] = None if is_declined else replace(old or Column(""), name=name)
    target = replace(target, **changes)
    if target.event and "event_value" in settings:
        values = as_codes([each.strip() for each in settings["event_value"].strip("[]").split(",")])
        return replace(target, event=replace(target.event, levels=()), event_values=values or ())
    return target


def _columns(target: OutcomeColumns) -> Iterator[Column]:
    return filter(None, [target.column, *(getattr(target, key) for key in _COLUMN_KEYS)])


def _check_named(
    frame: pd.DataFrame, target: OutcomeColumns, settings: Mapping[str, Any], cohort: Cohort
) -> None:
    for key in ("weights", "groups", "order"):
        if key in settings and getattr(target, key) and getattr(cohort.design, key) is None:
            raise UserError(
                f"{key} names '{settings[key]}', which the table lacks. It has "
                f"{listed(map(str, frame.columns), 20)}."
            )


def _usual_time(model: Model, y: np.ndarray) -> float | None:
    """For censored times: the new rows' median follow-up, within that of the training rows."""
    if not isinstance(risks := model.fitted.output, Risks):
        return None
    return min(float(f"{np.median(y['time'][y['time'] > 0]):.2g}"), risks.horizon)


def _with_positive(schema: Schema, target: OutcomeColumns, y: np.ndarray) -> Schema:
    if len(classes := schema.classes) != 2:
        return schema
    positive = classes.index(target.positive) if target.positive else positive_class(classes, y)
    return replace(schema, positive=positive)


def _check_out(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise UserError(f"out names a CSV file, which '{out}' is not. Try out=scores.csv.")
    if out.exists() or out.is_symlink():
        with out.open("rb") as file:
            if file.read(len(_HEADER)) != _HEADER.encode():
                raise UserError(
                    f"out would replace '{out}', which is not an earlier file of scores. Name "
                    "another file."
                )


def _as_csv(figures: Sequence[Figure]) -> bytes:
    rows = pd.DataFrame(figures).to_csv(index=False, header=False, lineterminator="\n")
    return f"{_HEADER}{rows}".encode()
