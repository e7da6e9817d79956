"""From a table as written to typed columns, and the schema that reads new rows alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchbed.data.clean.dates import SERIALS
from benchbed.data.clean.inference import CODE_NAME, Inference, Use
from benchbed.data.clean.missing import USUAL_CODES, Codes, as_codes, values_of
from benchbed.data.clean.names import Header, words_of
from benchbed.data.clean.notation import Notation
from benchbed.data.clean.uses import Uses
from benchbed.data.frames import number_blocks, sample_rows, with_columns
from benchbed.data.read.cells import listed, squeezed, text_of
from benchbed.data.read.limits import Limits
from benchbed.data.read.plain import HUGE, decimal_shown
from benchbed.data.schema import Column, TableSchema
from benchbed.errors import UserError

_LITERAL = Use(is_literal=True, keeps_spellings=True, infers_codes=False)
_CLASS_TASKS = ("binary", "multiclass", "classification", "ordinal")
_NO_EVENT = re.compile(r"\b(alive|living|censored|surviv\w*|no|not|none)\b", re.IGNORECASE)
#: With more columns, a lone outlier may be 999 by chance.
_WIDE = 200


class TypedTable(NamedTuple):
    #: Every row, by position, as float64 or text. Dates are text.
    frame: pd.DataFrame
    schema: TableSchema


def typed_table(
    frame: pd.DataFrame,
    header: Header,
    uses: Uses,
    notes: list[str],
    *,
    missing: Codes = None,
    notation: Notation | None = None,
    task: str | None = None,
    event_value: Codes = None,
) -> TypedTable:
    """Of the columns that are not dropped. `frame` has the header's distinct names."""
    pairs = list(zip(header.written, header.names, strict=True))
    if renamed := [name for written, name in pairs if written and written != name]:
        notes.append(f"Some column names repeat, so the later ones are now {listed(renamed)}.")
    frame = frame.drop(columns=list(set(uses.drop) - set(uses.design.values())), errors="ignore")
    Limits().check(cells=frame.size, columns=frame.shape[1])
    notation, by_name = with_decimal_shown(frame, notation or Notation()), _by_name(uses, task)
    labels = {
        name: each
        for written, each in notation.value_labels.items()
        if (name := squeezed(written)) in frame
        and not by_name.get(name, Use()).is_quantity
        and not (name == uses.event and _event_takes_codes(each, as_codes(event_value)))
    }
    inference = Inference(notation, as_codes(missing), frame.shape[1] > _WIDE)
    frame, columns = _fitted(frame, inference, by_name, labels)
    notes += inference.notes()
    schema = TableSchema(columns, inference.plain, uses.exposure)
    repeated = {written for written, name in pairs if written and written != name}
    columns |= {name: replace(schema[name], is_repeated=True) for name in repeated}
    return TypedTable(frame, schema)


def typed_frame(frame: pd.DataFrame, notation: Notation | None = None) -> pd.DataFrame:
    """With columns of nothing but numbers as float64, and the rest as text. Names are distinct."""
    inference = Inference(with_decimal_shown(frame, notation or Notation()), None, is_wide=True)
    frame = _with_floats(frame.reset_index(drop=True))
    others = frame.select_dtypes(exclude="float64").items()
    return with_columns(
        frame, {name: inference.fit(cells, _LITERAL, {})[1] for name, cells in others}
    )


def typed_if_possible(frame: pd.DataFrame, notation: Notation | None) -> pd.DataFrame:
    """As `typed_frame`, for columns that the user dropped. One that would be refused is empty."""
    columns = {}
    for name in frame.columns:
        try:
            columns[name] = typed_frame(frame[[name]], notation)[name]
        except UserError:
            columns[name] = pd.Series(np.nan, range(len(frame)))
    return pd.DataFrame(columns, index=range(len(frame)))


def with_decimal_shown(frame: pd.DataFrame, notation: Notation) -> Notation:
    """A data frame's columns of text may show a mark, as a file's do."""
    if notation.decimal:
        return notation
    text = frame.select_dtypes(["object", "string"]).iloc[sample_rows(len(frame), 2000), :1000]
    return replace(notation, shown=decimal_shown([text_of(cells) for _, cells in text.items()]))


def _by_name(uses: Uses, task: str | None) -> dict[str, Use]:
    found = {name: Use(is_literal=True, keeps_spellings=True) for name in uses.keep}
    for name in uses.categorical:
        found[name] = replace(found.get(name, Use()), is_label=True, infers_codes=False)
    for key, name in uses.design.items():
        found[name] = Use(
            is_label=name in uses.categorical,
            is_quantity=key not in ("groups", "event"),
            is_literal=True,
            keeps_spellings=key == "order",
            infers_codes=False,
        )
    if uses.target is not None and uses.target not in uses.categorical:
        found[uses.target] = replace(
            found.get(uses.target, Use()),
            is_target=True,
            is_label=task in _CLASS_TASKS,
            is_quantity=uses.event is not None or task not in (None, *_CLASS_TASKS),
            infers_codes=task not in ("multiclass", "classification"),
        )
    return found


def _event_takes_codes(labels: Mapping[str, str], named: Sequence[str] | None) -> bool:
    """1 marks the event, unless its label says otherwise."""
    if named:
        return set(named) <= set(labels) and not set(named) <= set(labels.values())
    return {"0", "1"} <= set(labels) and not _NO_EVENT.search(labels["1"])


def _fitted(
    frame: pd.DataFrame,
    inference: Inference,
    uses: Mapping[str, Use],
    labels: Mapping[str, Mapping[str, str]],
) -> tuple[pd.DataFrame, dict[str, Column]]:
    frame = _with_floats(frame.reset_index(drop=True))
    plain = set(_plain_columns(frame, values_of(inference.codes or ()))) - set(labels)
    columns, changed = {}, {}
    for name in frame.columns:
        use = uses.get(name, Use())
        if name not in plain or use.is_label:
            columns[name], changed[name] = inference.fit(frame[name], use, labels.get(name, {}))
    return with_columns(frame, changed), columns


def _with_floats(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers of any dtype as float64, but for whole ones that would lose their last digits."""
    dtypes, changed = frame.dtypes.to_dict(), {}
    others = [name for name, each in dtypes.items() if each.kind in "iuf" and each != "float64"]
    for names, values in number_blocks(frame[others]):
        for name, column in zip(names, values.T, strict=True):
            if dtypes[name].kind == "f" or not (np.abs(column) >= HUGE).any():
                changed[name] = column
    return with_columns(frame, changed)


def _plain_columns(frame: pd.DataFrame, codes: np.ndarray) -> Iterator[str]:
    """Columns of floats whose ends and name show that there is nothing to infer. Most are such."""
    for names, values in number_blocks(frame.select_dtypes("float64")):
        low, high = (pick.reduce(values, axis=0, initial=np.nan) for pick in (np.fmin, np.fmax))
        is_plain = ~np.isinf(low) & ~np.isinf(high) & ~((low == 1) & (high == 1))
        is_plain &= ~np.isin(low, USUAL_CODES) & ~np.isin(high, USUAL_CODES)
        for first, last in (SERIALS, (19000101, 21001231)):
            is_plain &= (low < first) | (high > last)
        if len(codes):
            is_plain &= ~np.isin(values, codes).any(axis=0)
        yield from (name for name in names[is_plain] if not CODE_NAME.fullmatch(words_of(name)))
