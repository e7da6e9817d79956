"""Composition by Hydra: once for a command and once for each option, never for each job."""

import contextlib
import copy
import functools
import io
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from benchbed.config.catalogue import GROUPS, JOB_GROUPS, read_catalogue
from benchbed.config.hydra_keys import LAUNCHERS
from benchbed.config.overrides import Merged, Overrides, split_word
from benchbed.config.user_files import UserFiles, option_name
from benchbed.errors import UserError
from benchbed.results.labels import flatten

_EMPTY = "_empty_"
#: Hydra fills these in itself.
_AUTOMATIC = ("hydra.runtime.", "hydra.overrides.", "hydra.job.config_name", "hydra.job.override_")


@contextlib.contextmanager
def open_composer(config_dir: Path | None) -> Iterator["Composer"]:
    """Hydra's state is global, so it is put back afterwards."""
    with initialize_config_module("benchbed.conf", version_base="1.3", job_name="benchbed"):
        store = ConfigStore.instance()
        before = copy.deepcopy(store.repo)
        for group in JOB_GROUPS:
            store.store(_EMPTY, {}, group)
        for name, target in LAUNCHERS.items():
            store.store(name, {"_target_": target}, "hydra/launcher")
        try:
            yield Composer(config_dir)
        finally:
            store.repo = before


class Composer:
    def __init__(self, config_dir: Path | None) -> None:
        self.catalogue = read_catalogue(config_dir)
        self.files = UserFiles(self.catalogue, config_dir)
        #: Hydra offers `--info` and the completion scripts through this private object alone.
        self._hydra: Any = GlobalHydra.instance().hydra
        self._built_in = copy.deepcopy(_compose_built_in("config"))
        #: The option of each group that a job gets if nothing names one.
        self.defaults = {group: _choices(self._built_in)[group] for group in JOB_GROUPS}
        #: The keys outside the groups.
        self.base = {k: v for k, v in self._built_in.items() if k not in (*JOB_GROUPS, "hydra")}
        self._options = {
            (group, name): self._built_in[group]
            for group, name in self.defaults.items()
            if not self.catalogue[group][name].replaces_built_in
        }
        self._primary, self._words = "config", list[str]()

    def option(self, group: str, choice: str) -> dict[str, Any]:
        """`choice` is a name, `file.yaml`, `file.py` or `file.py:name`."""
        if (group, choice) not in self._options:
            word = f"+{group}={(name := self.files.register(group, choice))}"
            is_users = (group, name) in self.files.choices
            config = _compose(None, [word]) if is_users else _compose_built_in(None, word)
            if outside := [key for key in config if key not in (group, "hydra")]:
                raise UserError(
                    f"The {group} {choice} also sets {outside[0]}. Move that to an experiment."
                )
            self._options[group, choice] = config.get(group, {})
        return {"name": option_name(choice), **copy.deepcopy(self._options[group, choice])}

    def chooses_files(self, word: str) -> bool:
        """Whether the word picks an experiment, or an option of Hydra's or the user's groups."""
        key, folder = split_word(word)[0], self.files.config_dir
        is_users = (
            folder is not None and key not in (*GROUPS, *self.base) and (folder / key).is_dir()
        )
        return key == "experiment" or key.startswith("hydra/") or is_users

    def stored(self, primary: str | None, words: Sequence[str]) -> Overrides:
        """What the primary file and the files that `words` choose say, as if it had been typed."""
        if primary is None and not words:
            return {}
        self._primary = "config" if primary is None else self.files.register("", primary)
        for word in words:
            group, choice = split_word(word)
            if "," in (choice or "") and not Path(choice or "").is_file():
                raise UserError(f"Run one {group} at a time. `benchbed report` merges folders.")
            is_listed = group in self.files.listed or group.startswith("hydra/")
            if choice not in (None, "null"):
                name = self.files.register(group, str(choice).strip("'\""))
                self._words.append(f"{'' if is_listed else '+'}{group}={name}")
            elif is_listed:
                self._words.append(f"~{group}")
        config = _compose(self._primary, self._words)
        choices = {
            group: self.files.choices.get((group, name), name)
            for group, name in _choices(config).items()
            if isinstance(name, str) and group in (*JOB_GROUPS, "experiment")
        }
        groups = [group for group in choices if group in JOB_GROUPS]
        # Without the options, what is left in a group is what the other files put there.
        bare = _compose(self._primary, [*self._words, *(f"{g}={_EMPTY}" for g in groups)])
        stored: dict[str, Any] = {g: c for g, c in choices.items() if c != self.defaults.get(g)}
        for group in (*JOB_GROUPS, "experiment"):
            if not isinstance(parameters := bare.pop(group, {}), dict):
                raise UserError(
                    f"Choose the {group} in `defaults`: - override /{group}: {parameters}"
                )
            for key, value in parameters.items():
                is_mapping = isinstance(value, dict)
                stored[f"{group}.{key}"] = Merged(value) if is_mapping else config[group][key]
        unset = flatten(self._built_in)
        stored |= {
            key: value
            for key, value in flatten(bare).items()
            if unset.get(key, ...) != value and not key.startswith(_AUTOMATIC)
        }
        return {key: [value] for key, value in stored.items()}

    def info(self, topic: str, choices: Mapping[str, Any]) -> str:
        """Hydra's account of how one job, with these options, is composed."""
        listed = _choices(_compose(self._primary, self._words))
        words = [
            f"{'' if group in listed else '+'}{group}={self.files.register(group, choice)}"
            for group, choice in choices.items()
            if group in JOB_GROUPS and isinstance(choice, str)
        ]
        logger = logging.getLogger()
        handlers, level = logger.handlers[:], logger.level
        with contextlib.redirect_stdout(io.StringIO()) as text:
            logger.handlers = []
            try:
                self._hydra.show_info(topic, self._primary, [*self._words, *words])
            finally:
                logger.handlers = handlers
                logger.setLevel(level)
        return text.getvalue()

    def print_completion_script(self, action: str) -> None:
        """`action` is `install=SHELL` or `uninstall=SHELL`."""
        self._hydra.shell_completion(None, [action])


@functools.cache
def _compose_built_in(primary: str | None, *words: str) -> dict[str, Any]:
    """Like benchbed's modules, its own YAML files are read once per process."""
    return _compose(primary, words)


def _compose(primary: str | None, words: Sequence[str]) -> dict[str, Any]:
    try:
        config = compose(primary, list(words), return_hydra_config=True)
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        cause = str(error).split("Config search path")[0].split("\nTo append")[0]
        raise UserError(" ".join((cause or str(error.__cause__)).split())) from error
    plain: Any = OmegaConf.to_container(config, enum_to_str=True)
    return plain


def _choices(config: Mapping[str, Any]) -> dict[str, Any]:
    return config["hydra"]["runtime"]["choices"]
