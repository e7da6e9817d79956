"""Column names: making them distinct, and finding the ones that a user means."""

import re
from collections import defaultdict
from collections.abc import Iterable

from benchbed.data.read.cells import folded, squeezed
from benchbed.errors import UserError, unknown

#: One column, or several: a list, or the text `a,b` or `[a,b]`.
Columns = str | int | Iterable[str | int] | None


def distinct_names(names: Iterable[object]) -> list[str]:
    """As in pandas, a blank name becomes `Unnamed: 3`, and a second `x` becomes `x.1`."""
    result = [squeezed(str(name)) or f"Unnamed: {place}" for place, name in enumerate(names)]
    taken = set(result)
    repeats: dict[str, int] = {}
    for position, name in enumerate(result):
        if name in repeats:
            while result[position] in taken:
                repeats[name] += 1
                result[position] = f"{name}.{repeats[name]}"
            taken.add(result[position])
        else:
            repeats[name] = 0
    return result


class Header:
    """Looks a column up by exact name, then by name in any case or padding, then by position."""

    def __init__(self, written: Iterable[object]) -> None:
        self.written = [squeezed(str(name)) for name in written]
        self.names = distinct_names(self.written)
        self._exact: dict[str, list[str]] = defaultdict(list)
        self._folded: dict[str, list[str]] = defaultdict(list)
        for as_written, name in zip(self.written, self.names, strict=True):
            for spelling in {as_written, name}:
                self._exact[spelling].append(name)
                self._folded[folded(spelling)].append(name)

    def one(self, given: object, key: str) -> str:
        matches = self._matches(str(given))
        if not matches:
            raise unknown(f"column in {key}", given, self.names)
        if len(matches) > 1:
            positions = " or ".join(str(self.names.index(name)) for name in matches[:5])
            raise UserError(
                f"{key}: {len(matches)} columns are named '{given}'. "
                f"Give a position instead: {positions}."
            )
        return matches[0]

    def several(self, given: Columns, key: str) -> list[str]:
        """A name that repeats stands for all its columns."""
        if given is None:
            return []
        if isinstance(given, str):
            items = self._split(given)
        else:
            items = [str(item) for item in given] if isinstance(given, Iterable) else [str(given)]
        return [name for item in items for name in self._matches(item) or [self.one(item, key)]]

    def _matches(self, given: str) -> list[str]:
        given = squeezed(given)
        for spelling in (given, re.sub(r"""^(['"])(.*)\1$""", r"\2", given)) if given else ():
            if found := self._exact.get(spelling) or self._folded.get(folded(spelling)):
                return found
        if re.fullmatch(r"-?\d{1,9}", given) and -len(self.names) <= int(given) < len(self.names):
            return [self.names[int(given)]]
        return []

    def _split(self, text: str) -> list[str]:
        """At the commas, but for those inside a column's name."""
        if self._matches(text):
            return [text]
        readings = [text, text[1:-1]] if text[:1] + text[-1:] == "[]" else [text]
        longest = max((name.count(",") for name in self.names), default=0) + 1
        for reading in readings:
            pieces, items = reading.split(","), []
            while pieces:
                counts = range(min(longest, len(pieces)), 0, -1)
                count = next((n for n in counts if self._matches(",".join(pieces[:n]))), 1)
                items.append(",".join(pieces[:count]).strip())
                del pieces[:count]
            items = [item for item in items if item]
            if all(map(self._matches, items)):
                break
        return items


def words_of(name: str) -> str:
    """`MouseID` and `mouse_id` both give `mouse id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()
