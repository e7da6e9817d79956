"""Names for jobs: a method or data set, with the settings in which its namesakes differ."""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.results.study import Job, Study, Variant
from benchbed.secrets import hide_secrets
from benchbed.seeds import digest

Config = Mapping[str, Any]
#: Under each of these, methods are compared alike. A sweep of one makes no further methods.
SIZE, DOWNSTREAM = CONDITIONS = ("top_k", "downstream")


def method_variants(configs: Sequence[Config]) -> list[Variant]:
    return _variants(configs, "method", ("source", "downstream", "score_with", "device", "tuning"))


def dataset_variants(configs: Sequence[Config]) -> list[Variant]:
    """Seed and protocol belong here, since they decide the splits that methods share."""
    return _variants(configs, "dataset", ("protocol", "seed"))


def flatten(config: Config, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _variants(configs: Sequence[Config], group: str, others: Sequence[str]) -> list[Variant]:
    settings = [
        flatten({**config[group], **{key: config[key] for key in others if key in config}})
        for config in configs
    ]
    scopes: dict[str, list[Config]] = defaultdict(list)
    for each in settings:
        each.pop("source.name", None)  # features_from or size_from says the same.
        for scope in {_scope(each, key) for key in each}:
            scopes[scope].append(each)

    @functools.cache
    def varies(scope: str, key: str) -> bool:
        return len({digest(each.get(key)) for each in scopes[scope]}) > 1

    return [
        Variant(
            each["name"],
            {
                key.removesuffix(".name"): _shown(hide_secrets(value))
                for key, value in each.items()
                if varies(_scope(each, key), key)
            },
        )
        for each in settings
    ]


def _scope(settings: Config, key: str) -> str:
    """Among which jobs a key is compared: two protocols differ by name, not key by key."""
    section, _, rest = key.partition(".")
    if section in ("protocol", "downstream") and rest != "name":
        return f"{settings['name']} {section} {settings[f'{section}.name']}"
    if section == "search":  # The budget alone tells a tuned job from one that is not.
        return f"{settings['name']} {section}"
    if section == "source":
        return f"{settings['name']} of {settings.get('features_from') or settings.get('size_from')}"
    return settings["name"]


def _shown(value: Any) -> Any:
    if isinstance(value, list):
        return f"[{','.join(str(item) for item in value)}]"
    return value


def split_conditions(method: Variant) -> tuple[Variant, dict[str, Any]]:
    """The method without its size and downstream model, and those of the two that are swept."""
    own, model = {}, {}
    conditions: dict[str, Any] = {}
    for key, value in method.swept.items():
        section, _, rest = key.partition(".")
        if key.removeprefix("source.") == SIZE:
            conditions.setdefault(SIZE, value)
        elif section == DOWNSTREAM:
            model[rest] = value
        else:
            own[key] = value
    if model:
        conditions[DOWNSTREAM] = Variant(model.pop("", ""), model).label
    return Variant(method.name, own), conditions


def check_display_names(names: Mapping[str, str], *groups: Collection[str]) -> None:
    """Each group holds the names of the methods, or of the data sets."""
    known = [name for group in groups for name in group]
    for name in names:
        if name not in known:
            raise unknown("method or data set to rename:", name, sorted(known))
    for group in groups:
        for shown, times in Counter(names.get(name, name) for name in group).items():
            if times > 1:
                raise UserError(f"Several would be named '{shown}'. Give each a name of its own.")


def with_display_names(study: Study, names: Mapping[str, str]) -> Study:
    """The study with other names for methods and data sets. Their parameters stay as they are."""
    jobs = study.jobs
    check_display_names(names, {j.method.name for j in jobs}, {j.dataset.name for j in jobs})

    def renamed(variant: Variant) -> Variant:
        return replace(variant, name=names.get(variant.name, variant.name))

    def of_job(job: Job) -> Job:
        return replace(job, method=renamed(job.method), dataset=renamed(job.dataset))

    labels = {job.dataset.label: renamed(job.dataset).label for job in study.jobs}
    return replace(
        study,
        jobs=[of_job(job) for job in study.jobs],
        datasets={labels.get(label, label): info for label, info in study.datasets.items()},
        references={labels[label]: of_job(job) for label, job in study.references.items()},
        published=[
            replace(
                each,
                method=names.get(each.method, each.method),
                dataset=each.dataset and names.get(each.dataset, each.dataset),
            )
            for each in study.published
        ],
    )


def ranking_metrics(stats: Config) -> list[str]:
    """What `stats.metric` names. A data set is scored by the first of them that it has."""
    named = stats.get("metric")
    return [] if named is None else named if isinstance(named, list) else [named]
