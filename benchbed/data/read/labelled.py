"""Stata, SPSS and SAS files, whose codes may have value labels."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd

from benchbed.data.frames import with_columns
from benchbed.data.read.cells import as_text, listed, squeezed
from benchbed.data.read.source import Source
from benchbed.errors import UserError

#: By column, the label of each code.
ValueLabels: TypeAlias = Mapping[str, Mapping[str, str]]

#: pyreadstat's function for each format.
LABELLED_FORMATS = {
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
#: By program, its display formats for times: each with the origin (None for a duration), and the
#: size of a step in NumPy's units. Stata's weeks are 52 to a year.
_TIME_FORMATS: dict[str, list[tuple[str, str | None, float, str]]] = {
    "Stata": [
        (r"%-?t[cC].*", "1960-01-01", 1, "ms"),
        (r"%-?t?d.*", "1960-01-01", 1, "D"),
        (r"%-?tw.*", "1960-01-01", 365.2425 / 52, "D"),
        (r"%-?tm.*", "1960-01", 1, "M"),
        (r"%-?tq.*", "1960-01", 3, "M"),
        (r"%-?th.*", "1960-01", 6, "M"),
    ],
    "SPSS": [
        (r"([AEJS]?DATE|DATETIME|YMDHMS|[QMW][YOK]+R)[\d.]*", "1582-10-14", 1000, "ms"),
        (r"[DM]?TIME[\d.]*", None, 1000, "ms"),
    ],
    "SAS": [
        (
            r"(DATETIME|DATEAMPM|MDYAMPM|[EB]8601D[TNZ]|IS8601D[TNZ])[\d.]*",
            "1960-01-01",
            1000,
            "ms",
        ),
        (
            r"(\w*DATE|(DDMM|MMDD|MON)YY|YYMM(DD)?|(E|B|IS)8601DA|YYQ)[A-Z]?[\d.]*",
            "1960-01-01",
            1,
            "D",
        ),
        (r"(TIME(AMPM)?|HHMM|MMSS|TOD|(E|B|IS)8601TM)[\d.]*", None, 1000, "ms"),
    ],
}


def read_labelled(
    stream: IO[bytes], kind: str, source: Source, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, dict[str, str]], list[str]]:
    """The codes, their labels, and the columns that are said to be ordinal."""
    import pyreadstat

    read = getattr(pyreadstat, LABELLED_FORMATS[kind])
    path, limits = source.path, source.limits
    # Most of these files name their own encoding.
    is_default = source.encoding == "utf-8" or kind == "SPSS portable"
    options: dict[str, Any] = {} if is_default else {"encoding": source.encoding}
    try:
        _, meta = read(stream, metadataonly=True, **options)
        width = max(meta.number_columns, 1)
        limits.check(cells=(meta.number_rows or 0) * width, columns=width)
        stream.seek(0)
        # The library takes durations modulo a day, and refuses a file for one date out of range.
        most = limits.cells // width + 1
        frame, meta = read(stream, row_limit=most, disable_datetime_conversion=True, **options)
        label_sets = meta.value_labels
        if (
            kind.startswith("SAS")
            and source.value_labels is not False
            and (catalog := _catalog(path))
        ):
            label_sets = pyreadstat.read_sas7bcat(str(catalog), **options)[1].value_labels
            notes.append(f"Read value labels from '{catalog.name}'.")
    except UserError:
        raise
    except Exception as error:  # The library raises many kinds on a damaged file.
        raise UserError(
            f"'{path}' cannot be read as a {kind} file ({error}). Export it again; or, if its "
            "text is at fault, name its encoding, as in dataset.encoding=cp1252."
        ) from error
    limits.check(cells=frame.size)
    labels = {
        name: {
            as_text(code): squeezed(text) for code, text in label_sets[key].items() if text.strip()
        }
        for name, key in meta.variable_to_label.items()
        if key in label_sets and source.value_labels is not False
    }
    ordered = [name for name, measure in meta.variable_measure.items() if measure == "ordinal"]
    return _with_times(frame, meta.original_variable_types, kind.split()[0], notes), labels, ordered


def _with_times(
    frame: pd.DataFrame, formats: Mapping[str, str], program: str, notes: list[str]
) -> pd.DataFrame:
    changed, out_of_range = {}, []
    for name in frame.select_dtypes("number"):
        for pattern, origin, step, unit in _TIME_FORMATS[program]:
            if re.fullmatch(pattern, formats.get(name) or ""):
                steps = np.round(frame[name].to_numpy(float) * step)
                # About 8,000 years, in any unit.
                is_far = np.abs(steps) > {"ms": 2.7e14, "D": 3e6, "M": 1e5}[unit]
                times = np.where(is_far, np.nan, steps).astype(f"m8[{unit}]")
                if origin is not None:
                    times = (np.datetime64(origin) + times).astype("M8[ms]")
                    is_far |= (times < np.datetime64("1000")) | (times >= np.datetime64("10000"))
                changed[name] = pd.Series(times).mask(is_far)
                out_of_range += [name] if is_far.any() else []
    if out_of_range:
        notes.append(f"Read dates that are out of range as missing, in {listed(out_of_range)}.")
    return with_columns(frame, changed)


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a second file."""
    paths = (path.with_name(f"{stem}.sas7bcat") for stem in (path.name.split(".")[0], "formats"))
    return next(filter(Path.is_file, paths), None)
