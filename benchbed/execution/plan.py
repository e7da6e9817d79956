"""The jobs of a command, with those that they need: sources of features, and references."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from benchbed.errors import UserError
from benchbed.results.labels import dataset_variants, method_variants
from benchbed.results.study import Variant
from benchbed.seeds import digest

Role = Literal["listed", "source", "reference"]


@dataclass(frozen=True)
class PlannedJob:
    #: method, dataset, protocol, downstream, seed, device and, for a dependent method, source.
    config: Mapping[str, Any]
    method: Variant
    dataset: Variant
    role: Role
    #: The position in the plan of the job whose selection this one uses.
    source: int | None


def make_plan(configs: Sequence[Mapping[str, Any]]) -> list[PlannedJob]:
    """The listed jobs come first, each once."""
    jobs: dict[str, tuple[Mapping[str, Any], Role]] = {}

    def add(config: Mapping[str, Any], role: Role) -> str:
        jobs.setdefault(key := digest(config), (config, role))
        return key

    for config in configs:
        add(config, "listed")
    listed = [config for config, _ in jobs.values()]
    source_of = {}
    for config in listed:
        if "source" in config:
            source_of[digest(config)] = add(_source_config(config, listed), "source")
    for config in listed:
        if config["dataset"].get("explain"):
            reference = _with_method(config, {**config["downstream"], "name": "all columns"})
            add(reference, "reference")
    position = {key: index for index, key in enumerate(jobs)}
    everything = [config for config, _ in jobs.values()]
    methods = method_variants(listed)
    methods += [Variant(config["method"]["name"]) for config in everything[len(listed) :]]
    return [
        PlannedJob(config, method, dataset, role, position.get(source_of.get(key, "")))
        for (key, (config, role)), method, dataset in zip(
            jobs.items(), methods, dataset_variants(everything), strict=True
        )
    ]


def _with_method(config: Mapping[str, Any], method: Mapping[str, Any]) -> dict[str, Any]:
    return {**{key: value for key, value in config.items() if key != "source"}, "method": method}


def _source_config(
    config: Mapping[str, Any], listed: Sequence[Mapping[str, Any]]
) -> Mapping[str, Any]:
    wanted = _with_method(config, config["source"])
    if not config["method"].get("leaky_top"):
        return wanted
    for other in listed:
        same_but_protocol = {**other, "protocol": wanted["protocol"]} == wanted
        if same_but_protocol and other["protocol"]["name"] == "full":
            return other
    raise UserError(
        f"method.leaky_top needs the same command to run {wanted['method']['name']} with "
        "protocol=full. Add that job, or remove leaky_top to select inside each split."
    )
