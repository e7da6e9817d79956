"""Expanding a sweep into the resolved configuration of each job."""

import copy
import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from benchbed.config.composer import JOB_GROUPS, Composer
from benchbed.config.overrides import TEXT_KEYS, Overrides
from benchbed.config.parameters import accepts, complete, unknown_key
from benchbed.errors import UserError

#: With their sub-keys, the top-level keys that belong to a job and may be swept.
JOB_KEYS = (*JOB_GROUPS, "downstream", "seed", "device")
_LINKS = ("features_from", "size_from")


def expand(
    composer: Composer, sweeps: Sequence[Overrides], optional: Collection[str]
) -> list[dict[str, Any]]:
    """A parameter goes to the plugins that have it. Unless optional, one in some sweep must."""
    used: set[str] = set()
    jobs = []
    for sweep in sweeps:
        choices = {group: [composer.defaults[group]] for group in JOB_GROUPS} | sweep
        order = sorted(choices, key=lambda key: not key.startswith("dataset"))
        jobs += [
            _job(composer, dict(zip(order, values, strict=True)), used)
            for values in itertools.product(*(choices[key] for key in order))
        ]
    for key in itertools.chain(*sweeps):
        group, dot, parameter = key.partition(".")
        if dot and key not in used and key not in optional:
            raise unknown_key(group, parameter, [job.get(group, {}) for job in jobs])
    return jobs


def _job(composer: Composer, chosen: Mapping[str, Any], used: set[str]) -> dict[str, Any]:
    job = {group: composer.option(group, str(chosen[group])) for group in JOB_GROUPS}
    job["downstream"] = copy.deepcopy(composer.base["downstream"])
    plugins = {group: group for group in job}
    for group in plugins:
        used |= _apply(job[group], group, chosen)
    for key in _LINKS:
        # In a sweep the link reaches its own source too, which must stay as it is.
        if job["method"].get(key) == chosen["method"]:
            del job["method"][key]
    if (source := _source(composer, job["method"], chosen, used)) is not None:
        job["source"], plugins["source"] = source, "method"
    job |= {key: chosen.get(key, composer.base[key]) for key in ("seed", "device")}
    job = _interpolate(job, chosen)
    return job | {key: complete(group, job[key]) for key, group in plugins.items()}


def _apply(config: dict[str, Any], group: str, chosen: Mapping[str, Any]) -> set[str]:
    applied = set()
    # A new _target_ decides which other keys exist.
    for key in sorted(chosen, key=lambda key: not key.endswith("_target_")):
        head, _, parameter = key.partition(".")
        if head == group and parameter and accepts(group, config, parameter):
            *parents, last = parameter.split(".")
            node = config
            for parent in parents:
                node = node[parent]
            node[last] = copy.deepcopy(chosen[key])
            applied.add(key)
    return applied


def _source(
    composer: Composer, method: Mapping[str, Any], chosen: Mapping[str, Any], used: set[str]
) -> dict[str, Any] | None:
    """The method named by features_from or size_from, with this command's method settings."""
    links = [key for key in _LINKS if method.get(key)]
    if len(links) > 1:
        raise UserError(f"{method['name']} has both features_from and size_from. Set one to null.")
    if not links or method.get("features_from") == "truth":
        return None
    source = composer.option("method", str(method[links[0]]))
    if any(source.get(key) for key in _LINKS):
        raise UserError(
            f"{method['name']} takes features from {source['name']}, which takes them from "
            "another method. Only one hop is allowed: name the method that selects."
        )
    own = {f"method.{key}" for key in (*_LINKS, "name", "leaky_top")}
    used |= _apply(source, "method", {k: v for k, v in chosen.items() if k not in own})
    return source


def _interpolate(job: dict[str, Any], chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Resolve `${...}`, but not in the paths and column names that the user typed."""
    typed = [
        (group, parameter, job[group].pop(parameter))
        for group, _, parameter in (key.partition(".") for key in TEXT_KEYS & chosen.keys())
        if parameter in job.get(group, {})
    ]
    if "${" in repr(job):
        try:
            resolved: Any = OmegaConf.to_container(OmegaConf.create(job), resolve=True)
        except OmegaConfBaseException as error:
            cause = " ".join(str(error).split())
            raise UserError(
                rf"Cannot resolve a ${{...}}: {cause}. For text, write \${{."
            ) from error
        job = resolved
    for group, parameter, value in typed:
        job[group][parameter] = value
    return job
