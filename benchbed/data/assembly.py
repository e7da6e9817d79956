"""From a user's table to a `Dataset`, with a note for everything that was changed or assumed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.checks import declared, oddities, sparse
from benchbed.data.checks.baseline import with_baseline
from benchbed.data.checks.censoring import with_event
from benchbed.data.checks.dependence import copies_decision
from benchbed.data.checks.inspection import Checked, inspect
from benchbed.data.checks.outcome import Outcome, check_keys
from benchbed.data.checks.screening import screen, without_flagged
from benchbed.data.clean.missing import Codes
from benchbed.data.clean.names import Columns, Header
from benchbed.data.clean.notation import Notation
from benchbed.data.clean.table import typed_if_possible, typed_table
from benchbed.data.clean.target import check_target, positive_label, with_scale
from benchbed.data.clean.uses import Uses
from benchbed.data.dataset import Dataset
from benchbed.data.decisions import Decision
from benchbed.data.frames import as_matrix, as_pandas, as_table
from benchbed.data.sparse_frame import SparseFrame
from benchbed.design.detection.copies import copies
from benchbed.errors import UserError

#: So many of the columns that the user dropped may still show the design.
_MOST_DROPPED = 20


class Features(NamedTuple):
    """A table with no target. The fields are as in `Dataset`."""

    X: pd.DataFrame
    groups: np.ndarray | None
    notes: list[str]
    weights: np.ndarray | None = None
    order: np.ndarray | None = None
    adjust: Sequence[str] = ()


def to_dataset(
    frame: pd.DataFrame,
    target: str | int | None,
    drop: Columns = (),
    groups: str | int | None = None,
    task: str | None = None,
    keep: Columns = (),
    categorical: Columns = (),
    missing: Codes = None,
    *,
    event: str | int | None = None,
    event_value: Codes = None,
    adjust: Columns = (),
    order: str | int | None = None,
    weights: str | int | None = None,
    exposure: str | int | None = None,
    levels: Codes = None,
    pos_label: object = None,
    baseline: bool = True,
    calendar: bool = True,
    notation: Notation | None = None,
) -> Dataset:
    """Columns are given by name or position. Those in `keep` are neither dropped nor respelled.

    `groups`, `order` and `event` are looked for in the table, unless they are named or False.
    """
    frame = as_table(frame)
    whole = frame if isinstance(frame, SparseFrame) else None
    header, notes, decisions = Header(frame.columns), list[str](), list[Decision]()
    check_target(frame if whole is None else pd.DataFrame(), header, target)
    uses = Uses.of(
        header,
        target=target,
        event=event,
        groups=groups,
        order=order,
        weights=weights,
        exposure=exposure,
        drop=drop,
        keep=keep,
        categorical=categorical,
        adjust=adjust,
        baseline=baseline,
        calendar=calendar,
    )
    task = check_keys(task, uses, levels)
    if whole is None:
        frame = frame.set_axis(header.names, axis="columns")
    else:
        whole = SparseFrame(whole.matrix, header.names)
        frame = sparse.named_columns(whole, uses, missing)
    typed, schema = typed_table(
        frame,
        header,
        uses,
        notes,
        missing=missing,
        notation=notation,
        task=task,
        event_value=event_value,
    )
    dropped = frame[
        [each for each in uses.drop if each in frame and each not in typed][:_MOST_DROPPED]
    ]
    dropped = typed_if_possible(dropped, notation)
    typed = with_baseline(typed, dropped, uses, decisions)
    if task is None and event_value is None:
        typed, uses, event_value = with_event(typed, dropped, uses, decisions)

    table = declared.usable_rows(typed, uses, notes)
    if uses.event is None:
        task, levels = with_scale(schema[str(uses.target)], table[uses.target], task, levels)
    design, candidates = declared.read_design(table, uses, notes), _candidates(table, uses)
    outcome = Outcome.read(table, uses, task, event_value, levels, notes)
    if whole is not None:
        whole = sparse.features(whole, table.index.to_numpy(), uses, notes)
        candidates = sparse.checked_columns(whole, outcome, uses)
        schema = replace(schema, plain=replace(schema.plain, infers_codes=False))
    flags = screen(candidates) if whole is None else {}
    X = without_flagged(candidates, flags, uses, notes)
    _check_some_left(X, uses, notes)
    unused = table[[*flags, *filter(None, [uses.order])]].reset_index(drop=True)
    dropped = dropped.loc[table.index].reset_index(drop=True)
    given = Checked(X, outcome, design, decisions, None if whole is None else whole.matrix)
    checked = inspect(given, uses, unused, flags, dropped)
    decisions = list(checked.decisions)

    notes += checked.outcome.notes
    notes += [decision.sentence for decision in decisions]
    _check_some_left(checked.X, uses, notes)
    oddities.note_cells(checked.X, notes)
    found = {each.kind: each.columns[0] for each in decisions if each.columns}
    return Dataset(
        checked.X if whole is None else whole.without(X.columns.difference(checked.X.columns)),
        checked.outcome.y,
        checked.outcome.family,
        target=str(uses.target),
        notes=notes,
        table_schema=schema,
        adjust=uses.adjust,
        design_names={key: found[key] for key in ("groups", "order") if key in found} | uses.design,
        levels=checked.outcome.levels,
        pos_label=positive_label(checked.outcome.y, checked.outcome.family, pos_label),
        decisions=decisions,
        is_checked=True,
        event_labels=declared.event_labels(table[uses.event], outcome.y) if uses.event else {},
        **checked.design._asdict(),
    )


def to_features(
    frame: pd.DataFrame,
    *,
    missing: Codes = None,
    notation: Notation | None = None,
    **columns: Columns,
) -> Features:
    """As `to_dataset`, for a table with no target. `columns` are its keys that name columns."""
    frame = as_pandas(frame)
    header, notes = Header(frame.columns), list[str]()
    uses = Uses.of(header, **columns)
    frame = frame.set_axis(header.names, axis="columns")
    typed, _ = typed_table(frame, header, uses, notes, missing=missing, notation=notation)
    table = declared.usable_rows(typed, uses, notes)
    design, candidates = declared.read_design(table, uses, notes), _candidates(table, uses)
    X, groups = without_flagged(candidates, screen(candidates), uses, notes), design.groups
    _check_some_left(X, uses, notes)
    if groups is None and "groups" not in uses.declined:
        groups = copies(as_matrix(X)[0], np.zeros((len(X), 1)))
        notes += [] if groups is None else [copies_decision(groups).sentence]
    oddities.note_cells(X, notes)
    return Features(X, groups, notes, design.weights, design.order, uses.adjust)


def _candidates(table: pd.DataFrame, uses: Uses) -> pd.DataFrame:
    spoken_for = [name for name in (uses.target, *uses.design.values()) if name]
    return table.drop(columns=spoken_for).reset_index(drop=True)


def _check_some_left(X: pd.DataFrame, uses: Uses, notes: list[str]) -> None:
    if X.shape[1] == len(uses.adjust):
        beside = " beside those adjusted for" if uses.adjust else ""
        raise UserError(f"No feature column is left{beside}. " + " ".join(notes))
