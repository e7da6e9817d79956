"""Turning the name of a method, data set or protocol, or a user's file, into its configuration."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from benchbed.config.catalogue import Entry
from benchbed.errors import UserError, unknown
from benchbed.loading.targets import defined_in, load_file

JOB_GROUPS = ("method", "dataset", "protocol")


def compose_with_hydra(overrides: Sequence[str]) -> DictConfig:
    try:
        with initialize_config_module("benchbed.conf", version_base="1.3", job_name="benchbed"):
            return compose("config", list(overrides), return_hydra_config=True)
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error).split("\n\nConfig search path")[0].split("\nTo append")[0]
        raise UserError(" ".join(cause.split())) from error


class Composer:
    """Hydra composes each option once, however many jobs use it."""

    def __init__(self, catalogue: Mapping[str, Mapping[str, Entry]]) -> None:
        self.catalogue = catalogue
        for group in JOB_GROUPS:
            for name, entry in catalogue[group].items():
                if not entry.built_in:
                    _register(group, name, entry.origin)
        root = compose_with_hydra([])
        #: The option of each group that a command gets if it names none.
        self.defaults = {group: root.hydra.runtime.choices[group] for group in JOB_GROUPS}
        #: The keys outside the groups.
        self.base = _plain(OmegaConf.masked_copy(root, [str(k) for k in root if k != "hydra"]))
        self._options = {
            (group, name): self.base.pop(group) for group, name in self.defaults.items()
        }

    def option(self, group: str, choice: str) -> dict[str, Any]:
        """`choice` is a name, `file.yaml`, `file.py` or `file.py:name`."""
        if (group, choice) not in self._options:
            name = choice
            if choice not in self.catalogue[group]:
                name = f"file{len(self._options)}"
                _register(group, name, self._origin(group, choice))
            self._options[group, choice] = _plain(compose_with_hydra([f"{group}={name}"])[group])
        config = copy.deepcopy(self._options[group, choice])
        if not isinstance(config.get("_target_"), str):
            raise UserError(f"The {group} {choice} needs a line `_target_: package.module.Name`.")
        file, colon, member = choice.rpartition(".py:")
        return {"name": member if file and colon else Path(choice).stem, **config}

    def _origin(self, group: str, choice: str) -> Path | str:
        if choice.endswith((".yaml", ".yml")):
            return Path(choice).expanduser().resolve()
        if ".py:" in choice:
            return _anchor(choice, Path.cwd())
        if group == "dataset" and not choice.endswith(".py") and Path(choice).suffix:
            raise UserError(
                f"To read a table, write dataset=file dataset.path={choice} dataset.target=COLUMN."
            )
        if not choice.endswith(".py"):
            raise unknown(group, choice, self.catalogue[group])
        path = Path(choice).expanduser().resolve()
        found = [
            name
            for name, value in defined_in(load_file(path)).items()
            if (hasattr(value, "fit") if group == "method" else inspect.isfunction(value))
        ]
        if len(found) != 1:
            kind = "estimators" if group == "method" else "functions"
            raise UserError(
                f"{choice} defines {len(found)} {kind} ({', '.join(found) or 'none'}). "
                f"Name one: {group}={choice}:NAME."
            )
        return f"{path}:{found[0]}"


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            content = OmegaConf.to_container(OmegaConf.load(file))
    except FileNotFoundError as error:
        raise UserError(f"There is no file {path}. Check the path.") from error
    except (yaml.YAMLError, OmegaConfBaseException, UnicodeError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold lines of `key: value`, not a list.")
    return {str(key): value for key, value in content.items()}


def _register(group: str, name: str, origin: Path | str) -> None:
    if isinstance(origin, str):
        node = {"_target_": origin}
    else:
        node = _anchor_targets(read_yaml(origin), origin.parent)
    ConfigStore.instance().store(group=group, name=name, node=node)


def _anchor_targets(node: Any, folder: Path) -> Any:
    """A Python file named in a YAML file is found from there, in any worker."""
    if isinstance(node, list):
        return [_anchor_targets(item, folder) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: _anchor(value, folder)
        if key == "_target_" and ".py:" in str(value)
        else _anchor_targets(value, folder)
        for key, value in node.items()
    }


def _anchor(target: str, folder: Path) -> str:
    file, _, name = target.rpartition(":")
    return f"{(folder / Path(file).expanduser()).resolve()}:{name}"


def _plain(config: Any) -> dict[str, Any]:
    container: Any = OmegaConf.to_container(config, resolve=False)
    return container
