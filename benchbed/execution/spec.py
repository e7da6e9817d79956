"""What one job is to do, with every value resolved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from importlib.resources import files
from typing import Any, Self

import yaml

from benchbed.errors import UserError, unknown

Config = Mapping[str, Any]
_CONF = files("benchbed.conf")
MAX_TRIALS = 10_000
#: Keys of every data set. They stay in its `call`, since a plugin may take them itself.
DECOY_KEYS = ("decoys", "decoy_kind")
_MODELS = ("best", "findings")
ADAPTABLE = frozenset({"protocol", "protocol.repeats", "protocol.test_size"})


@dataclass(frozen=True)
class PluginSpec:
    """The other fields are the keys that the harness reads, and does not pass to the plugin."""

    #: `_target_` and its arguments.
    call: Config
    name: str

    @classmethod
    def harness_keys(cls) -> tuple[str, ...]:
        return tuple(each.name for each in fields(cls) if each.name != "call")

    @classmethod
    def from_config(cls, config: Config) -> Self:
        own = cls.harness_keys()
        given = {key: config[key] for key in own if config.get(key) is not None}
        return cls({key: config[key] for key in config if key not in own}, **given)

    def to_config(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in self.harness_keys()}
        given = {key: value for key, value in own.items() if value is not None}
        return {"name": self.name, **self.call, **given}


@dataclass(frozen=True)
class MethodSpec(PluginSpec):
    prepare: str = "standard"
    top_k: int | None = None
    features_from: str | None = None
    size_from: str | None = None
    leaky_top: int | None = None
    #: The values that tuning may try, by parameter.
    search: Config | None = None

    @classmethod
    def from_config(cls, config: Config) -> Self:
        spec = super().from_config(config)
        if isinstance(spec.search, Mapping | None):
            return spec
        # A plugin may have a parameter of its own by that name.
        return replace(spec, call={**spec.call, "search": spec.search}, search=None)

    def __post_init__(self) -> None:
        _check_choice("method.prepare", self.prepare, ("standard", "raw"))
        for key in ("top_k", "leaky_top"):
            value = getattr(self, key)
            if value is not None and (type(value) is not int or value < 1):
                raise UserError(f"method.{key} is a whole number of at least 1, not {value!r}.")
        if self.leaky_top and self.features_from in (None, "truth"):
            raise UserError("method.leaky_top needs method.features_from=NAME.")


@dataclass(frozen=True)
class DatasetSpec(PluginSpec):
    explain: bool | None = None
    audit: int | None = None
    #: Which model is saved. None is "best".
    model: str | None = None

    @classmethod
    def from_config(cls, config: Config) -> Self:
        is_ours = str(config.get("_target_")).startswith("benchbed.")
        if is_ours or config.get("model") in (None, *_MODELS):
            return super().from_config(config)
        # A plugin may have a parameter of its own by that name.
        spec = super().from_config({**config, "model": None})
        return replace(spec, call={**spec.call, "model": config["model"]})

    @property
    def chooses_model(self) -> bool:
        return self.model != "findings"

    def __post_init__(self) -> None:
        if self.model is not None:
            _check_choice("dataset.model", self.model, _MODELS)
            if not self.explain:
                raise UserError(
                    "dataset.model chooses the model that is saved with the answer for a table. "
                    "Add dataset.explain=true."
                )
        if self.audit is not None and (
            type(self.audit) is not int or not 1 <= self.audit <= 10_000
        ):
            raise UserError(
                f"dataset.audit is a whole number from 1 to 10,000, not {self.audit!r}."
            )
        if self.audit and not self.explain:
            raise UserError(
                "dataset.audit checks the answer for a table. Add dataset.explain=true."
            )


@dataclass(frozen=True)
class TuningSpec:
    #: The number of trials for each method that has a search space.
    budget: int = 0

    def __post_init__(self) -> None:
        if type(self.budget) is not int or not 0 <= self.budget <= MAX_TRIALS:
            raise UserError(
                f"tuning.budget is a whole number from 0 to {MAX_TRIALS:,}, not {self.budget!r}."
            )

    @classmethod
    def from_config(cls, config: Config) -> Self:
        if not isinstance(config, Mapping):
            raise UserError("tuning is a section. Write tuning.budget=N.")
        for key in config.keys() - {"budget"}:
            raise unknown("key", f"tuning.{key}", ["tuning.budget"])
        return cls(0 if config.get("budget") is None else config["budget"])


@dataclass(frozen=True)
class JobSpec:
    """One method on every split of one data set."""

    method: MethodSpec
    dataset: DatasetSpec
    protocol: PluginSpec
    #: Predicts for a method that does not, or whose own predictions are not wanted.
    downstream: PluginSpec
    seed: int = 0
    device: str = "auto"
    score_with: str = "own"
    #: The method that `features_from` or `size_from` names.
    source: MethodSpec | None = None
    tuning: TuningSpec = TuningSpec()
    #: Those of `ADAPTABLE` that nobody chose, so that the data may decide them.
    unset: frozenset[str] = field(default=frozenset(), compare=False)

    def __post_init__(self) -> None:
        # What has no effect is left out, so that one job has one description.
        if not (self.method.search or (self.source and self.source.search)):
            object.__setattr__(self, "tuning", TuningSpec())
        for role in () if self.tuning.budget else ("method", "source"):
            if method := getattr(self, role):
                object.__setattr__(self, role, replace(method, search=None))
        if type(self.seed) is not int:
            raise UserError(f"seed is a whole number, not {self.seed!r}.")
        if self.device == "gpu":
            raise UserError("The name for a GPU is device=cuda.")
        _check_choice("device", self.device, ("auto", "cpu", "cuda"))
        _check_choice("score_with", self.score_with, ("own", "downstream"))

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(
            MethodSpec.from_config(config["method"]),
            DatasetSpec.from_config(config["dataset"]),
            PluginSpec.from_config(config["protocol"]),
            PluginSpec.from_config(config["downstream"]),
            source=MethodSpec.from_config(config["source"]) if "source" in config else None,
            tuning=TuningSpec.from_config(config.get("tuning", {})),
            **{key: config[key] for key in ("seed", "device", "score_with") if key in config},
        )

    def to_config(self) -> dict[str, Any]:
        """As results store it and `--cfg job` shows it."""
        tuning = dict(vars(self.tuning)) if self.tuning.budget else None
        return {
            key: value.to_config() if isinstance(value, PluginSpec) else value
            for key, value in (vars(self) | {"tuning": tuning, "unset": None}).items()
            if value is not None
        }


def built_in_config(name: str) -> dict[str, Any]:
    """A file of conf/, such as "downstream/svm"."""
    return dict(yaml.safe_load((_CONF / f"{name}.yaml").read_bytes()))


def built_in_option(group: str, name: str | None = None) -> PluginSpec:
    """With no name, the option that a command gets if it names none."""
    if name is None:
        defaults = built_in_config("config")["defaults"]
        name = next(each[group] for each in defaults if isinstance(each, dict) and group in each)
    names = sorted(each.name.removesuffix(".yaml") for each in (_CONF / group).iterdir())
    _check_choice(group, name, tuple(names))
    return PluginSpec(built_in_config(f"{group}/{name}"), name)


def _check_choice(key: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise unknown(key, value, choices)
