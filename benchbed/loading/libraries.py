"""The versions of installed libraries, looked up once per command."""

import importlib.metadata as metadata
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

#: Part of every key, and never read as source. By import name, with the distribution's name.
NUMERICAL = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "pandas": "pandas"}


class Libraries:
    def __init__(self) -> None:
        self._versions: dict[str, dict[str, str]] = {}

    def versions(self, names: Iterable[str]) -> dict[str, str]:
        """By distribution: those that provide these import names, and the compiled ones that they
        require, which do their arithmetic (llvmlite for Numba, the solvers for cvxpy)."""
        found: dict[str, str] = {}
        for name in names:
            if name not in self._versions:
                own = _distribution(NUMERICAL.get(name, name))
                providers = [own] if own else map(_distribution, self._providers.get(name, ()))
                self._versions[name] = _with_compiled(filter(None, providers))
            found |= self._versions[name]
        return dict(sorted(found.items()))

    def changed(self) -> list[str]:
        """The distributions whose version is no longer the one that was looked up."""
        known = {name: v for each in self._versions.values() for name, v in each.items()}
        return [n for n, v in known.items() if getattr(_distribution(n), "version", None) != v]

    @cached_property
    def _providers(self) -> Mapping[str, list[str]]:
        return metadata.packages_distributions()


def is_installed(top: str, folder: Path) -> bool:
    """Whether an installer put this top-level module in this folder."""
    if {"site-packages", "dist-packages"} & set(folder.parts):
        return True
    listing = re.compile(rf"^{re.escape(top)}[/.]", re.MULTILINE)  # As after `pip --target`.
    return any(listing.search(path.read_text("utf-8")) for path in folder.glob("*-info/RECORD"))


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
