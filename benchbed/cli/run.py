"""The main command: plan, run, report, track."""

import argparse
import dataclasses
import functools
import logging
import os
import platform
import shlex
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import yaml
from joblib import cpu_count
from rich.console import Console

from benchbed.cli.output import make_console, show_results, write_results
from benchbed.cli.tracker import Tracker, without_password
from benchbed.config.catalogue import read_catalogue
from benchbed.config.checks import check_jobs
from benchbed.config.composer import Composer
from benchbed.config.experiments import Experiment, load_experiment
from benchbed.config.jobs import JOB_KEYS, expand
from benchbed.config.overrides import Overrides, parse_overrides, split_word
from benchbed.config.settings import as_path, make_folder, read_settings
from benchbed.errors import UserError
from benchbed.loading.fingerprint import version
from benchbed.results.labels import flatten

LIBRARIES = ("benchbed", "numpy", "scipy", "scikit-learn", "pandas", "numba", "torch", "cvxpy")


def run_command(options: argparse.Namespace, words: Sequence[str]) -> int:
    catalogue = read_catalogue(options.config_dir)
    for_hydra = [word for word in options.words if split_word(word)[0].startswith("hydra")]
    ours = [word for word in options.words if word not in for_hydra]
    experiment, sweeps, typed = _read_sweeps(ours, catalogue, options.multirun)
    composer = Composer(catalogue)
    settings = read_settings(
        {key: value for key, value in composer.base.items() if key not in JOB_KEYS},
        {key: sweep[key] for sweep in sweeps for key in sweep if not _is_job_key(key)},
        others=(*JOB_KEYS, "experiment"),
    )
    cores = min(cpu_count(), settings["n_jobs"] if (settings["n_jobs"] or 0) > 0 else cpu_count())
    tracking = settings["tracking"]
    name = tracking["experiment"] or experiment.name
    with Tracker(tracking["uri"], name, warm_up=cores > 1 and not options.cfg) as tracker:
        of_jobs = [{k: v for k, v in sweep.items() if _is_job_key(k)} for sweep in sweeps]
        # The command line may replace the plugin that a stored parameter was meant for.
        stored = {key for sweep in sweeps for key in sweep if key not in typed}
        jobs = expand(composer, of_jobs, {key for key in stored if key.partition(".")[0] in typed})
        if options.cfg:
            print(yaml.safe_dump_all([job | settings for job in jobs], sort_keys=False), end="")
            return 0
        console, log = make_console(), make_console(stderr=True)
        study, out, failures = _run_jobs(jobs, settings, for_hydra, cores, log)
        study = dataclasses.replace(
            study,
            title=experiment.title,
            commands=[shlex.join(["python", "-m", "benchbed", *map(without_password, words)])],
            config=_shared(jobs) | settings | {"out": str(out), "tracking": tracker.shown},
            versions={"python": platform.python_version(), **{n: version(n) for n in LIBRARIES}},
            published=experiment.published,
            notes=experiment.notes,
            id=uuid.uuid4().hex[:12],
        )
        write_results(study, out)
        show_results(study, out, console)
        tracker.send(out, console, log)
    return 1 if failures else 0


def _read_sweeps(
    words: Sequence[str], catalogue: Mapping[str, Any], multirun: bool
) -> tuple[Experiment, list[Overrides], Overrides]:
    """The experiment, its sweeps with the command line laid over each, and the command line."""
    stored = any(split_word(word)[0] == "experiment" for word in words)
    typed = parse_overrides(words, catalogue, sweeping=multirun or stored)
    experiment = Experiment()
    if stored:
        choice, *more = typed.pop("experiment")
        if more:
            raise UserError("Run one experiment at a time. `benchbed report` merges their folders.")
        experiment = load_experiment(str(choice), catalogue["experiment"])
    sweeps = [
        parse_overrides([*experiment.overrides, *sweep], catalogue, sweeping=True) | typed
        for sweep in experiment.sweeps
    ]
    return experiment, sweeps, typed


def _is_job_key(key: str) -> bool:
    return key in JOB_KEYS or key.partition(".")[0] in set(JOB_KEYS) - {"seed", "device"}


def _shared(jobs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """What all jobs have in common. Each job keeps its own configuration too."""
    first = jobs[0]
    return {
        key: first[key]
        for key in first
        if all(flatten({key: job.get(key)}) == flatten({key: first[key]}) for job in jobs)
    }


def _run_jobs(
    jobs: Sequence[Mapping[str, Any]],
    settings: Mapping[str, Any],
    for_hydra: Sequence[str],
    cores: int,
    log: Console,
) -> tuple[Any, Any, int]:
    # Imported late, so that a mistyped key is answered before scikit-learn has loaded.
    from benchbed.cli.progress import Display
    from benchbed.execution.launcher import make_launcher
    from benchbed.execution.plan import make_plan
    from benchbed.execution.pool import Executor, run_on_cores
    from benchbed.execution.runner import Runner
    from benchbed.execution.sweep import count_cells, run_plan
    from benchbed.results.store import Store

    launcher = make_launcher(for_hydra)
    check_jobs(jobs, gpu_is_here=launcher is None)
    mirror = settings["data_dir"] or os.environ.get("BENCHBED_DATA")
    store = Store(as_path(settings["cache_dir"]).resolve())
    runner = Runner(make_plan(jobs), store, str(as_path(mirror).resolve()) if mirror else None)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("benchbed").setLevel(logging.INFO)
    runner.inspect_data()
    names = {job.dataset.label: job.dataset.name for job in runner.plan}
    notes = [f"{names[label]}: {n}" for label, data in runner.datasets.items() for n in data.notes]
    for note in dict.fromkeys(notes):
        log.print(f"Note on {note}", style="yellow", soft_wrap=True)
    make_folder("cache_dir", settings["cache_dir"])
    out = make_folder("out", settings["out"])
    execute: Executor = functools.partial(run_on_cores, cores=cores)
    if launcher is not None:
        execute = functools.partial(launcher.execute, out=out, n_jobs=settings["n_jobs"])
    with Display(log, runner.plan, count_cells(runner)) as display:
        study = run_plan(runner, execute, display.observe)
    return study, out, display.counts["failed"]
