"""Offering a user's files to Hydra, with those that their `defaults` include.

Hydra's search path will not do: it reads YAML without limits, prefers a built-in namesake without
a word, and knows neither a file outside it nor a Python file.
"""

import inspect
import io
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from benchbed.config.catalogue import JOB_GROUPS, Catalogue, header
from benchbed.config.settings import as_path
from benchbed.errors import UserError, unknown
from benchbed.loading.targets import defined_in, load_file
from benchbed.yaml_file import read_yaml

MAX_INCLUDES = 100
_YAML = (".yaml", ".yml")


class UserFiles:
    def __init__(self, catalogue: Catalogue, config_dir: Path | None) -> None:
        self.catalogue, self.config_dir = catalogue, config_dir
        #: By group and Hydra's name for it, what a command would call the option.
        self.choices: dict[tuple[str, str], str] = {}
        #: The groups that a `defaults` list brings in, and the files read.
        self.listed: set[str] = set()
        self.paths: list[Path] = []
        #: For the user: each built-in that the command names, and that is replaced.
        self.notes: set[str] = set()
        self._includes = 0

    def register(
        self, group: str, choice: str, near: Path | None = None, trail: Sequence[Path] = ()
    ) -> str:
        """Hydra's name for an option. `trail` holds the files that include it, last in `near`."""
        origin = self._find(group, choice, near, trail)
        if origin is None:
            return choice
        self._includes = self._includes + 1 if trail else 0
        if origin in trail:
            raise UserError(f"{origin} includes itself. Remove it from `defaults` in {trail[-1]}.")
        if self._includes > MAX_INCLUDES:
            raise UserError(f"{trail[0]} includes over {MAX_INCLUDES} files, the limit. Join some.")
        node, package = {"_target_": origin}, None
        if isinstance(origin, Path):
            node, package = self._read(group, origin, [*trail, origin])
        taken = GlobalHydra.instance().config_loader().get_group_options(group)
        name = re.sub(r"\W", "_", option_name(choice), flags=re.ASCII)
        while name in (*taken, "null") or not name[:1].isalpha():
            name = f"my_{name}"
        ConfigStore.instance().store(name, node, group or None, package, provider=str(origin))
        self.choices[group, name] = (
            choice if choice in self.catalogue.get(group, ()) else str(origin)
        )
        return name

    def _find(
        self, group: str, choice: str, near: Path | None, trail: Sequence[Path]
    ) -> Path | str | None:
        """A YAML file, a `_target_`, or None for an option that Hydra has already."""
        entries = self.catalogue.get(group, {})
        if choice in entries:
            entry = entries[choice]
            if entry.replaces_built_in:
                if entry.origin in trail:  # The file builds on the built-in that it replaces.
                    return None
                self.notes.add(f"{group}={choice} is {entry.origin}, in place of the built-in.")
            return entry.origin
        named, here = choice.endswith(_YAML), near or Path.cwd()
        folders = [here] if near or named or not group else []
        folders += [self.config_dir / group] if self.config_dir else []
        for path in (each / as_path(choice + end) for each in folders for end in ("", *_YAML)):
            # A user's config.yaml may include the built-in one.
            is_ours = not group and path.stem == "config" and path.resolve() in trail
            if path.suffix in _YAML and path.is_file() and not is_ours:
                return path.resolve()
        if group not in self.catalogue or (trail and Path(choice).stem in entries):
            return None
        if named:
            raise UserError(f"There is no file {here / as_path(choice)}. Check the path.")
        if group in JOB_GROUPS and ".py:" in choice:
            return _anchored({"_target_": choice}, here)["_target_"]
        if group in JOB_GROUPS and choice.endswith(".py"):
            return _only_plugin(group, (here / as_path(choice)).resolve(), choice)
        if group == "dataset" and Path(choice).suffix:
            raise UserError(
                f"To read a table, write dataset=file dataset.path={choice} dataset.target=COLUMN."
            )
        raise unknown(group, choice, entries)

    def _read(self, group: str, path: Path, trail: Sequence[Path]) -> tuple[Any, str | None]:
        """The file's content, and the package that its header names."""
        self.paths.append(path)
        node = read_yaml(path, lambda s: OmegaConf.to_container(OmegaConf.load(io.StringIO(s))))
        if isinstance(defaults := node.get("defaults"), list):
            if "${" in repr(defaults):
                raise UserError(f"In {path}, `defaults` cannot use ${{...}}. Name each option.")
            items = defaults if "_self_" in defaults else [*defaults, "_self_"]  # Or Hydra warns.
            node["defaults"] = [self._default(item, group, trail) for item in items]
        package = next((s.split()[-1] for s in header(path) if s.startswith("@package ")), None)
        if package == "_group_" or (package == "_global_" and "_target_" in node):
            package = None
        return _anchored(node, path.parent), package

    def _default(self, item: Any, parent: str, trail: Sequence[Path]) -> Any:
        """An item of a `defaults` list, with Hydra's name for each option in it."""

        def rename(folder: str, choice: Any) -> Any:
            group = posixpath.normpath(posixpath.join("/", parent, folder)).strip("/")
            self.listed.add(group)
            if isinstance(choice, list):
                return [rename(folder, each) for each in choice]
            if not isinstance(choice, str) or choice == "???":
                return None if group in JOB_GROUPS else choice
            if choice == "config" and not group:
                self.listed |= {*JOB_GROUPS}
            near = trail[-1].parent / ("" if folder.startswith("/") else folder)
            return self.register(group, choice, near, trail)

        if isinstance(item, dict):
            return {
                key: rename(str(key).rpartition(" ")[2].partition("@")[0], choice)
                for key, choice in item.items()
            }
        if not isinstance(item, str) or item == "_self_":
            return item
        path, at, package = item.partition("@")
        folder, name = posixpath.split(path)
        return posixpath.join(folder, rename(folder, name)) + at + package


def option_name(choice: str) -> str:
    """What results call `name`, `file.yaml`, `file.py` or `file.py:name`."""
    return choice.rpartition(":")[2] if ".py:" in choice else Path(choice).stem


def _only_plugin(group: str, path: Path, choice: str) -> str:
    from benchbed.estimators.building import is_function

    members = defined_in(load_file(path))
    kind, found = "functions", [name for name in members if inspect.isfunction(members[name])]
    if group != "dataset":
        kind, needed = ("splitters", "split") if group == "protocol" else ("estimators", "fit")
        classes = [name for name in members if hasattr(members[name], needed)]
        found = classes or [name for name in found if is_function(members[name])]
    if len(found) != 1:
        raise UserError(
            f"{choice} defines {len(found)} {kind} ({', '.join(found) or 'none'}). "
            f"Name one: {group}={choice}:NAME."
        )
    return f"{path}:{found[0]}"


def _anchored(node: Any, folder: Path) -> Any:
    """A Python file named in a YAML file is found from there, in any worker."""
    if isinstance(node, list):
        return [_anchored(item, folder) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _anchored(value, folder) for key, value in node.items()}
    if ".py:" in str(node.get("_target_")):
        file, _, name = str(node["_target_"]).rpartition(":")
        node["_target_"] = f"{(folder / as_path(file)).resolve()}:{name}"
    return node
