"""The jobs of a command, with those that they need: sources of features, and references."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from benchbed.errors import UserError
from benchbed.execution.spec import JobSpec, MethodSpec, built_in_config
from benchbed.results.labels import dataset_variants, method_variants
from benchbed.results.study import Variant
from benchbed.seeds import digest

Role = Literal["listed", "source", "reference"]


@dataclass(frozen=True)
class PlannedJob:
    spec: JobSpec
    method: Variant
    dataset: Variant
    role: Role
    #: The position in the plan of the job whose selection this one uses.
    source: int | None


def make_plan(specs: Sequence[JobSpec]) -> list[PlannedJob]:
    """The listed jobs come first, each once."""
    jobs: dict[str, tuple[JobSpec, Role]] = {}

    def add(spec: JobSpec, role: Role) -> str:
        jobs.setdefault(key := digest(spec.to_config()), (spec, role))
        return key

    listed = {add(spec, "listed"): spec for spec in specs}
    source_of = {
        key: add(_source_job(spec, spec.source, specs), "source")
        for key, spec in listed.items()
        if spec.source is not None
    }
    for spec in listed.values():
        if spec.dataset.explain:
            everything = MethodSpec(built_in_config("reference"), "all columns")
            add(replace(spec, method=everything, source=None, score_with="own"), "reference")
    position = {key: index for index, key in enumerate(jobs)}
    configs = [spec.to_config() for spec, _ in jobs.values()]
    methods = method_variants(configs[: len(listed)])
    methods += [Variant(config["method"]["name"]) for config in configs[len(listed) :]]
    return [
        PlannedJob(spec, method, dataset, role, position.get(source_of.get(key, "")))
        for (key, (spec, role)), method, dataset in zip(
            jobs.items(), methods, dataset_variants(configs), strict=True
        )
    ]


def _source_job(spec: JobSpec, source: MethodSpec, listed: Sequence[JobSpec]) -> JobSpec:
    wanted = replace(spec, method=source, source=None)
    if not spec.method.leaky_top:
        return wanted
    for other in listed:
        if other.protocol.name == "full" and replace(other, protocol=spec.protocol) == wanted:
            return other
    raise UserError(
        f"method.leaky_top needs the same command to run {source.name} with "
        "protocol=full. Add that job, or remove leaky_top to select inside each split."
    )
