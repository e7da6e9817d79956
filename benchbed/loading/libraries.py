"""The versions of installed libraries, looked up once per command."""

import importlib.metadata as metadata
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from benchbed.loading.sources import find_module

#: Part of every key, and never read as source. By import name, with the distribution's name.
NUMERICAL = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "pandas": "pandas"}


class Libraries:
    def __init__(self) -> None:
        self._versions: dict[str, dict[str, str]] = {}
        self._installed = dict.fromkeys(NUMERICAL, True)

    def is_installed(self, top: str) -> bool:
        """Whether a top-level name is an installed package, and so wins over a local file."""
        if top not in self._installed:
            spec = find_module(top)
            places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
            self._installed[top] = any(_was_installed(top, Path(each).parent) for each in places)
        return self._installed[top]

    def versions(self, names: Iterable[str]) -> dict[str, str]:
        """By distribution: those that provide these import names, and the compiled ones that they
        require, which do their arithmetic (llvmlite for Numba, the solvers for cvxpy)."""
        found: dict[str, str] = {}
        for name in names:
            if name not in self._versions:
                own = _distribution(NUMERICAL.get(name, name))
                self._versions[name] = _with_compiled([own] if own else self._providers(name))
            found |= self._versions[name]
        return dict(sorted(found.items()))

    def changed(self) -> list[str]:
        """The distributions whose version is no longer the one that was looked up."""
        known = {name: v for each in self._versions.values() for name, v in each.items()}
        return [n for n, v in known.items() if getattr(_distribution(n), "version", None) != v]

    def __getstate__(self) -> dict[str, object]:
        return {"_versions": self._versions, "_installed": self._installed}

    def _providers(self, top: str) -> list[metadata.Distribution]:
        """By name, since a copy later on the path is shadowed."""
        names = [each.name for each, listing in self._listings if _lists(listing, top)]
        return [each for each in map(_distribution, names) if each]

    @cached_property
    def _listings(self) -> list[tuple[metadata.Distribution, str]]:
        """`metadata.packages_distributions` visits every installed file, which takes a second."""
        return [
            (each, each.read_text("top_level.txt") or each.read_text("RECORD") or "")
            for each in metadata.distributions()
        ]


def holds_libraries(folder: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(folder.parts)


def _was_installed(top: str, folder: Path) -> bool:
    """The record of installed files also shows those of `pip --target`."""
    records = (path.read_text("utf-8") for path in folder.glob("*-info/RECORD"))
    return holds_libraries(folder) or any(_lists(record, top) for record in records)


def _lists(listing: str, top: str) -> bool:
    return any(f"\n{top}{end}" in f"\n{listing}\n" for end in "/.\n")


def _distribution(name: str) -> metadata.Distribution | None:
    return next(iter(metadata.distributions(name=name)), None)


def _with_compiled(providers: Iterable[metadata.Distribution]) -> dict[str, str]:
    found, waiting = {}, list(providers)
    while waiting:
        fields = waiting.pop().metadata
        if (name := fields["Name"].lower()) in found:
            continue
        found[name] = fields["Version"]
        for line in fields.get_all("Requires-Dist") or ():
            needed = re.split(r"[^\w.-]", line)[0]
            if "extra" in line.partition(";")[2] or needed in NUMERICAL.values():
                continue
            other = _distribution(needed)
            if other and "Root-Is-Purelib: false" in (other.read_text("WHEEL") or ""):
                waiting.append(other)
    return found
