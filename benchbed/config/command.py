"""All that a command asks for: its files and its words, laid over the built-in settings."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from benchbed.config import experiments, hydra_keys
from benchbed.config.catalogue import JOB_GROUPS
from benchbed.config.composer import Composer
from benchbed.config.jobs import JOB_VALUES, expand
from benchbed.config.overrides import DELETED, Overrides, literal, parse_overrides
from benchbed.config.settings import (
    check_settings,
    mentioned,
    nest,
    read_settings,
    resolve,
    single_values,
)
from benchbed.config.user_files import option_name
from benchbed.errors import UserError
from benchbed.execution.spec import JobSpec
from benchbed.results.labels import flatten

_FOLDERS = ("out", "hydra.run.dir", "hydra.sweep.dir")


@dataclass(frozen=True)
class Command:
    jobs: Sequence[JobSpec]
    #: What all jobs have in common.
    shared: Mapping[str, Any]
    #: The keys that hold for the whole command, and Hydra's, which are dotted.
    settings: Mapping[str, Any]
    hydra: Mapping[str, Any]
    experiment: experiments.Experiment
    #: Each sweep's keys, as given in files and words.
    sweeps: Sequence[Overrides]
    #: The YAML files read.
    paths: Sequence[Path]


def read_command(
    composer: Composer, words: Sequence[str], primary: str | None, multirun: bool
) -> Command:
    """A word outranks an experiment's sweep, which outranks the rest of the files."""
    parse = functools.partial(parse_overrides, catalogue=composer.catalogue, sweeping=True)
    stored = composer.stored(primary, [word for word in words if composer.chooses_files(word)])
    experiment = _take_experiment(stored)
    rest = [word for word in words if not composer.chooses_files(word)]
    hydra = _hydra_keys(stored | parse(rest))
    params = [f"{k}={v}" for k, v in hydra_keys.section(hydra, "hydra.sweeper.params.").items()]
    multirun = multirun or hydra.get("hydra.mode") == "MULTIRUN"
    typed = parse(rest, sweeping=bool(multirun or params or experiment.name))
    common = stored | parse([*params, *experiment.overrides])
    # A typed plugin replaces a stored class too, which would otherwise run under its name.
    replaced = {f"{group}._target_" for group in JOB_GROUPS if group in typed}
    given = [common | parse(sweep) for sweep in experiment.sweeps]
    sweeps = [
        {key: each[key] for key in each if key not in replaced} | own
        for each in given
        if all((own := experiments.narrowed(typed, each, given)).values())
    ]
    if not sweeps:
        raise UserError(
            f"No sweep of {experiment.name} has both that dataset and that dataset.base. "
            "Give only dataset.base."
        )

    of_jobs = {*JOB_GROUPS, *JOB_VALUES, *_variables(composer, sweeps)}
    merged = {key: sweep[key] for sweep in sweeps for key in sweep}
    hydra = _hydra_keys(merged)
    settings = read_settings(
        {key: value for key, value in composer.base.items() if key not in of_jobs},
        {key: merged[key] for key in merged if key.split(".")[0] not in {*of_jobs, "hydra"}},
        others=(*JOB_GROUPS, *JOB_VALUES, "experiment"),
    )
    sweeps = [{k: v for k, v in sweep.items() if k.split(".")[0] in of_jobs} for sweep in sweeps]
    context = {**settings, "hydra": _runtime(composer, hydra, sweeps, experiment, words)}
    # A sweep or the command line may replace the plugin that a stored parameter was meant for.
    optional = {key for key in merged if key not in typed and key.partition(".")[0] in typed}
    jobs = expand(composer, sweeps, optional, context)

    shared = _shared([job.to_config() for job in jobs])
    fixed = {key: merged[key][0] for key in sweeps[0] if len(merged[key]) == 1}
    context |= nest({k: v for k, v in fixed.items() if k.split(".")[0] not in JOB_GROUPS}) | shared
    hydra = resolve({"keys": hydra}, context)["keys"]
    settings = resolve(settings, context)
    settings["out"] = _folder(hydra | settings, typed, multirun or len(jobs) > 1)
    checked = check_settings(settings)
    return Command(jobs, shared, checked, hydra, experiment, sweeps, composer.files.paths)


def _take_experiment(stored: Overrides) -> experiments.Experiment:
    """Its keys are under `experiment`, or at the top of a `# @package _global_` file."""
    (choice,) = stored.pop("experiment", [None])
    keys = [key for key in stored if key.startswith("experiment.") or key in experiments.KEYS]
    content = nest({key.removeprefix("experiment."): stored.pop(key)[0] for key in keys})
    return experiments.read_experiment(option_name(choice) if choice else None, content)


def _hydra_keys(overrides: Overrides) -> dict[str, Any]:
    keys = flatten(single_values({k: overrides[k] for k in overrides if k.startswith("hydra.")}))
    hydra_keys.check_keys(keys)
    return keys


def _variables(composer: Composer, sweeps: Sequence[Overrides]) -> set[str]:
    """A key of the user's own has an effect, and so is allowed, if a `${...}` names it."""
    own = {key.split(".")[0] for sweep in sweeps for key in sweep} - {*composer.base, "hydra"}
    if own <= set(JOB_GROUPS):
        return set()
    choices = {(g, c) for sweep in sweeps for g in JOB_GROUPS for c in sweep.get(g, ())}
    files = [
        composer.option(g, c)
        for g, c in choices
        if c not in composer.defaults.values() and isinstance(c, str)
    ]
    return own & mentioned([sweeps, files])


def _runtime(
    composer: Composer,
    keys: Mapping[str, Any],
    sweeps: Sequence[Overrides],
    experiment: experiments.Experiment,
    words: Sequence[str],
) -> dict[str, Any]:
    """What `${hydra.KEY}` and `${hydra:KEY}` can name."""
    OmegaConf.register_new_resolver(
        "hydra", lambda key, _root_: _look_up(_root_, key), replace=True
    )
    choices = {"experiment": experiment.name}
    for group, default in composer.defaults.items():
        names = {choice for sweep in sweeps for choice in sweep.get(group, [default])} - {DELETED}
        if len(names) < 2:
            choices[group] = option_name(str(names.pop() if names else default))
    # A word that names a folder or a server would bring slashes, and perhaps a secret.
    plain = {word for word in words if "/" not in word and not word.startswith(("hydra", "track"))}
    dirname = literal(",".join(sorted(plain)))
    job = {"name": keys.get("hydra.job.name", "benchbed"), "override_dirname": dirname}
    return {"job": job, "runtime": {"cwd": literal(str(Path.cwd())), "choices": choices}}


def _look_up(root: Any, key: str) -> Any:
    if (value := OmegaConf.select(root, f"hydra.{key}", default=DELETED)) is DELETED:
        raise KeyError(f"hydra.{key} has no one value here")
    return value


def _folder(values: Mapping[str, Any], typed: Overrides, sweeping: bool) -> str | None:
    """Hydra's two folders are other names for `out`. With both, the kind of command picks one."""
    order = ("out", *(reversed(_FOLDERS[1:]) if sweeping else _FOLDERS[1:]))
    given = [key for key in order if values.get(key) is not None]
    on_line = [key for key in given if key in typed]
    if len(on_line) > 1 and "out" in on_line:
        raise UserError(f"out and {on_line[1]} both name the folder for results. Remove one.")
    return next((values[key] for key in (*on_line, *given)), None)


def _shared(jobs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in jobs[0].items() if all(j.get(key) == value for j in jobs)}
