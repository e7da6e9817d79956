"""Stata, SPSS and SAS files, whose codes may have value labels."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import IO, Any

import pandas as pd

from benchbed.data.clean.missing import is_code
from benchbed.data.read.cells import first_cases, listed, plain_label, squeezed
from benchbed.data.read.limits import MAX_CELLS, check_size
from benchbed.errors import UserError

#: pyreadstat's function for each format.
LABELLED_FORMATS = {
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
_LABELS = "value_labels"


def read_labelled(
    stream: IO[bytes], kind: str, path: Path, encoding: str, notes: list[str]
) -> pd.DataFrame:
    """The codes. Their labels travel in the frame's `attrs`, for the functions below."""
    import pyreadstat

    read = getattr(pyreadstat, LABELLED_FORMATS[kind])
    # Most of these files name their own encoding.
    options: dict[str, Any] = (
        {} if encoding == "utf-8" or kind == "SPSS portable" else {"encoding": encoding}
    )
    try:
        _, meta = read(stream, metadataonly=True, **options)
        width = max(meta.number_columns, 1)
        check_size(cells=(meta.number_rows or 0) * width, columns=width)
        stream.seek(0)
        frame, meta = read(stream, row_limit=MAX_CELLS // width + 1, **options)
        label_sets = meta.value_labels
        if kind.startswith("SAS") and (catalog := _catalog(path)):
            label_sets = pyreadstat.read_sas7bcat(str(catalog), **options)[1].value_labels
            notes.append(f"Read value labels from '{catalog.name}'.")
    except UserError:
        raise
    except Exception as error:  # The library raises many kinds on a damaged file.
        raise UserError(
            f"'{path}' cannot be read as a {kind} file ({error}). Export it again; or, if its "
            "text is at fault, name its encoding, as in dataset.encoding=cp1252."
        ) from error
    check_size(cells=frame.size)
    pairs = meta.variable_to_label.items()
    frame.attrs[_LABELS] = {name: label_sets[key] for name, key in pairs if key in label_sets}
    return frame


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a second file."""
    paths = (path.with_name(f"{stem}.sas7bcat") for stem in (path.name.split(".")[0], "formats"))
    return next(filter(Path.is_file, paths), None)


def with_value_labels(
    frame: pd.DataFrame, missing: Collection[str], notes: list[str]
) -> pd.DataFrame:
    """A column takes its labels if each of its values has one, or is a code for missing."""
    labelled, partly = [], []
    for name, labels in _pop_labels(frame).items():
        codes = frame[name]
        known = codes.notna() & ~is_code(codes, ["", *missing])
        has_label = known & codes.isin(labels)
        if has_label.any() and has_label.equals(known):
            frame[name] = codes.map(labels).astype(object).where(known, codes)
            labelled.append(name)
        elif has_label.any():
            used = (f"{code} = {labels[code]}" for code in sorted(codes[has_label].unique()))
            partly.append(f"{listed((each.replace('.0 =', ' =') for each in used), 4)} in '{name}'")
    if labelled:
        notes.append(f"Read the value labels of {listed(labelled)} in place of their codes.")
    if partly:
        notes.append(
            f"Kept the codes of columns where only some have a label: {first_cases(partly)}. "
            "List any that mean missing in dataset.missing."
        )
    return frame


def with_known_labels(frame: pd.DataFrame, levels: Mapping[str, Collection[str]]) -> pd.DataFrame:
    """For new rows: a code takes its label if that is among its column's `levels`."""
    known = {plain_label(name): set(map(plain_label, each)) for name, each in levels.items()}
    for name, labels in _pop_labels(frame).items():
        wanted = known.get(plain_label(name), ())
        usable = {code: label for code, label in labels.items() if plain_label(label) in wanted}
        if usable:
            frame[name] = frame[name].astype(object).replace(usable)
    return frame


def _pop_labels(frame: pd.DataFrame) -> dict[str, dict[Any, str]]:
    return {
        name: {code: squeezed(label) for code, label in labels.items() if label.strip()}
        for name, labels in frame.attrs.pop(_LABELS, {}).items()
    }
