"""Labels: their spellings, and the codes and ticks that stand for them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from benchbed.data.clean.distinct import Distinct
from benchbed.data.clean.missing import coded
from benchbed.data.read.cells import (
    MISSING,
    NOT_APPLICABLE,
    plain_label,
    read_numbers,
    squeezed,
    trimmed,
)
from benchbed.data.read.plain import HUGE
from benchbed.data.schema import Column

#: With more, a column is an identifier or free text, whose spellings do not matter.
MOST_LEVELS = 5000
TICKS = ("x", "✓", "✔", "☑", "☒", "√")
TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "t", "checked", "1"), True),
    **dict.fromkeys(("false", "no", "n", "f", "unchecked", "0"), False),
}
#: Such as Aa, A/a or AaBb, where the case of a letter names the allele.
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1 ?)+", re.IGNORECASE)


def fit_levels(cells: Distinct, column: Column, usual_marks: bool, merges: bool) -> list[str]:
    """One spelling of each label: the commonest, and among equals the earliest.

    With `usual_marks`, NA and its like are missing. With `merges`, case and spacing are ignored.
    """
    filled = ~cells.isin(("",)) & ~coded(cells.text, column.missing)
    order = np.argsort(-cells.counts[filled], kind="stable")
    labels = list(np.array(cells.where(filled), dtype=object)[order])
    if usual_marks:
        plain = {plain_label(label) for label in labels if label not in MISSING}
        # Beside one other label, NA is the second answer: "not applicable".
        kept = NOT_APPLICABLE if len(plain) == 1 else ()
        labels = [label for label in labels if label not in MISSING or label in kept]
    plain_labels = list(map(plain_label, labels))
    if not merges or _case_matters(labels, plain_labels, filled.all()):
        return labels
    # T and F may be amino acids, beside Y and N.
    is_boolean = set(plain_labels) <= TRUTH.keys() - {"t", "f"}
    levels: dict[object, str] = {}
    for label, key in zip(labels, plain_labels, strict=True):
        spelling = key.title() if key in ("true", "false") else squeezed(label)
        levels.setdefault(TRUTH[key] if is_boolean else key, spelling)
    return list(levels.values())


def _case_matters(labels: list[str], plain_labels: list[str], is_full: bool) -> bool:
    if len(set(plain_labels)) == len(labels):
        return False
    is_mixed = any(not label.isupper() and not label.islower() for label in labels)
    # A column in which nothing but case varies would otherwise be a constant.
    is_all_that_varies = is_full and len(set(plain_labels)) == 1 and len(plain_labels[0]) == 1
    return is_all_that_varies or (is_mixed and all(map(_GENOTYPE.fullmatch, labels)))


def read_label(column: Column, cells: Distinct, are_codes: bool) -> tuple[pd.Series, np.ndarray]:
    """Each different cell as a level, or missing. Also where it is neither, and stays as it is.

    `are_codes` tells that the cells were numbers, and so no labels.
    """
    text = pd.Series(cells.text, dtype="str")
    is_code = coded(cells.text, column.missing)
    if aliases := dict(column.aliases):
        is_alias, is_level = text.isin(aliases), text.isin(column.levels)
        if are_codes or (is_alias & ~is_level).any():
            text = text.mask(is_alias, text.map(aliases))
    is_level = text.isin(column.levels).to_numpy()
    is_missing = is_code | (text.isin(MISSING).to_numpy() & ~is_level)
    is_new = ~is_level & ~is_missing & bool(column.levels)
    if is_new.any():
        found = pd.Series(_respelled(list(text[is_new]), column.levels), text.index[is_new], "str")
        text = found.reindex(text.index).fillna(text)
        is_new[is_new] = found.isna()
    return text.mask(is_missing), is_new


def _respelled(cells: list[str], levels: Sequence[str]) -> Iterator[str | None]:
    """The level of which each cell is another spelling, if it fits just one."""
    owners = defaultdict[object, list[str]](list)
    is_boolean = all(plain_label(level) in TRUTH for level in levels)
    for level, keys in zip(levels, _keys(levels, is_boolean), strict=True):
        for key in keys:
            owners[key].append(level)
    for keys in _keys(cells, is_boolean):
        yield next((owners[key][0] for key in keys if len(owners[key]) == 1), None)


def _keys(labels: Sequence[str], is_boolean: bool) -> Iterator[list[object]]:
    """For each label, what it shares with its other spellings, the closest first."""
    numbers = read_numbers(trimmed(labels))
    values = np.where(np.isnan(numbers.point), numbers.comma, numbers.point)
    for label, value in zip(labels, values.tolist(), strict=True):
        keys: list[object] = [("spacing", squeezed(label)), ("case", plain := plain_label(label))]
        if abs(value) < HUGE:  # Long codes that differ in their last digits are equal as numbers.
            keys.append(("value", value))
            plain = f"{value:g}"
        if is_boolean and plain in TRUTH:
            keys.append(("truth", TRUTH[plain]))
        yield keys
