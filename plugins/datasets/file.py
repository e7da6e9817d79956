"""A user's own table. docs/your-table.md describes the arguments."""

from dataclasses import replace
from typing import Any

from benchbed.data.assembly import Features, to_dataset, to_features
from benchbed.data.clean.missing import Codes
from benchbed.data.clean.names import Columns
from benchbed.data.dataset import Dataset
from benchbed.data.read.limits import Limits
from benchbed.data.reading import load_table
from benchbed.errors import UserError


def file(
    path: str | None = None,
    target: str | int | None = None,
    drop: Columns = None,
    keep: Columns = None,
    groups: str | int | None = None,
    task: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    categorical: Columns = None,
    missing: Codes = None,
    transpose: bool = False,
    join: str | None = None,
    event: str | int | None = None,
    event_value: Codes = None,
    adjust: Columns = None,
    order: str | int | None = None,
    weights: str | int | None = None,
    value_labels: bool = True,
    baseline: bool = True,
    calendar: bool = True,
    exposure: str | int | None = None,
    levels: Codes = None,
    pos_label: str | float | None = None,
) -> Dataset:
    if path is None:
        raise UserError("Name the table: dataset=file dataset.path=my.csv dataset.target=outcome")
    table = load_table(
        str(path),
        header=header,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        sheet=sheet,
        value_labels=value_labels,
        transpose=transpose,
        join=join,
        names=[] if target is None else [str(target)],
        limits=_limits(drop),
    )
    try:
        dataset = to_dataset(
            table.frame,
            target,
            drop,
            groups,
            task,
            keep,
            categorical,
            missing,
            event=event,
            event_value=event_value,
            adjust=adjust,
            order=order,
            weights=weights,
            notation=table.notation,
            baseline=baseline,
            calendar=calendar,
            exposure=exposure,
            levels=levels,
            pos_label=pos_label,
        )
    except UserError as error:
        # A skipped line or the wrong sheet may be the cause.
        raise UserError("\n".join([str(error), *table.notes])) from error
    return replace(dataset, notes=[*table.notes, *dataset.notes])


def features(path: str, missing: Codes = None, **keys: Any) -> Features:
    """As `file`, and with its keys, for a table with no target."""
    for key in ("event", "event_value"):
        if keys.pop(key, None) not in (None, False):
            raise UserError(f"dataset.{key} needs the time that it ends. Set dataset.target.")
    for key in ("exposure", "levels", "pos_label", "baseline", "calendar"):
        if key in keys:
            raise UserError(f"dataset.{key} needs a target. Set dataset.target.")
    named = ("drop", "keep", "groups", "categorical", "adjust", "order", "weights")
    columns = {key: keys.pop(key, None) for key in named}
    table = load_table(str(path), limits=_limits(columns["drop"]), **keys)
    found = to_features(table.frame, missing=missing, notation=table.notation, **columns)
    return found._replace(notes=[*table.notes, *found.notes])


def _limits(drop: Columns) -> Limits:
    return Limits() if drop is None else Limits().before_drop()
