"""The main command: plan, run, report, track."""

import argparse
import dataclasses
import importlib
import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from benchbed.cli.output import make_console, save_and_show
from benchbed.cli.tracker import Tracker
from benchbed.config.command import Command, read_command
from benchbed.config.composer import Composer, open_composer
from benchbed.config.hydra_keys import environment
from benchbed.config.jobs import check_cells
from benchbed.config.settings import as_path, nest, out_folder
from benchbed.errors import UserError, unknown
from benchbed.execution.processes import no_process_left
from benchbed.execution.workers import Advance
from benchbed.loading.targets import targets_in
from benchbed.results.commands import PROGRAM
from benchbed.results.folder import ResultFolder, check_writable
from benchbed.results.labels import flatten, ranking_metrics
from benchbed.secrets import hide_in_message, hide_secrets
from benchbed.terminal_text import printable

if TYPE_CHECKING:
    from benchbed.execution.pool import Event, Observer
    from benchbed.execution.runner import Runner

Note = Callable[[str], None]


@no_process_left()
def run_command(options: argparse.Namespace, words: Sequence[str]) -> int:
    log = make_console(stderr=True)

    def note(text: str) -> None:
        log.print(hide_in_message(text, words), style="yellow", soft_wrap=True)

    folder, primary = options.config_dir, options.config_name
    if folder is not None and primary is None and (folder / "config.yaml").is_file():
        note(f"Note: {folder / 'config.yaml'} is not used. To use it, add --config-name config.")
    with open_composer(folder) as composer:
        command = read_command(composer, options.words, primary, options.multirun)
        for text in sorted(composer.files.notes):
            note(f"Note: {text}")
        if options.info or options.cfg:
            print(printable(_describe(command, composer, options.info, options.cfg)), end="")
            return 0
    os.environ.update(environment(command.hydra))
    return _run(command, words, note)


def _describe(command: Command, composer: Composer, info: str | None, cfg: str | None) -> str:
    jobs = [{**job.to_config(), **command.settings} for job in command.jobs]
    hydra = nest(command.hydra) or {"hydra": {}}
    shown = {"hydra": [hydra], "all": [job | hydra for job in jobs]}.get(cfg or "job", jobs)
    text = yaml.safe_dump_all(hide_secrets(shown), sort_keys=False)
    if info is None:
        return text
    # Hydra's own printing of the configuration would lack the typed keys, and show secrets.
    parts = {"config": ["searchpath", "defaults-tree", "defaults"]}
    parts["all"] = ["plugins", *parts["config"]]
    first = {group: values[0] for group, values in command.sweeps[0].items()}
    account = "".join(composer.info(topic, first) for topic in parts.get(info, [info]))
    return f"{account}\nConfig\n******\n{text}" if info in parts else account


def _run(command: Command, words: Sequence[str], note: Note) -> int:
    # Imported late, so that a mistyped key is answered before scikit-learn has loaded.
    from benchbed.cli.launch import read_launch
    from benchbed.cli.progress import Display
    from benchbed.run_study import run_study

    settings, experiment = command.settings, command.experiment
    launcher = read_launch(command, note)
    console, log, tracking = make_console(), make_console(stderr=True), settings["tracking"]
    name = tracking["experiment"] or experiment.name
    with Tracker(
        tracking["uri"], name, tracking["log_rows"], warm_up=launcher.cores > 1
    ) as tracker:
        runner = _prepare(command, on_this_machine=launcher.is_local, note=note)
        check_cells(runner.n_cells())
        check_writable(as_path(settings["cache_dir"]), "cache_dir")
        with ResultFolder(out_folder(settings["out"]), _inputs(command)) as folder:
            display = Display(log, runner.plan, runner.n_cells())
            with launcher.open(folder.path) as execute, display:
                finished = run_study(runner, execute, _preparing_the_report(display.observe))
            for failure in finished.failures:
                note(f"Failed: {failure}")
            ran_with = {"out": str(folder.path), "tracking": tracker.shown}
            study = dataclasses.replace(
                finished.study,
                title=experiment.title,
                commands=[shlex.join([*PROGRAM, *hide_secrets(list(words))])],
                config={**command.shared, **settings, **ran_with},
                published=experiment.published,
                notes=[*experiment.notes, *finished.study.notes],
            )
            save_and_show(study, folder, console)
            tracker.send(folder.path, console, log)
    return 1 if display.counts["failed"] or display.counts["timeout"] or finished.failures else 0


def _preparing_the_report(observe: "Observer") -> "Observer":
    """The fit on all rows leaves cores idle, so the second that Matplotlib takes is free then."""

    def observing(event: "Event") -> None:
        observe(event)
        if isinstance(event, Advance) and event.stage and event.share > 0:
            importlib.import_module("benchbed.report.page")

    return observing


def _prepare(command: Command, on_this_machine: bool, note: Note) -> "Runner":
    """Bad input stops the command here, before anything is written."""
    from benchbed.devices import resolve_device
    from benchbed.metrics.loading import load_metrics
    from benchbed.metrics.standard import STABILITY, STANDARD
    from benchbed.results.store import Store
    from benchbed.run_study import prepare_study

    settings = command.settings
    metrics = load_metrics(settings["metrics"])
    known = [*STANDARD, STABILITY.name, *metrics]
    for compared in set(ranking_metrics(settings["stats"])).difference(known):
        raise UserError(f"{unknown('stats.metric', compared, known)} Add others by metrics=[NAME].")
    if on_this_machine and any(job.device == "cuda" for job in command.jobs):
        resolve_device("cuda")
    mirror = settings["data_dir"] or os.environ.get("BENCHBED_DATA")
    runner = prepare_study(
        command.jobs,
        Store(as_path(settings["cache_dir"]).resolve()),
        metrics,
        note=lambda text: note(f"Note on {text}"),
        data_dir=str(as_path(mirror).resolve()) if mirror else None,
        time_limit=settings["time_limit"],
    )
    _note_unaffected_methods(command, note)
    return runner


def _note_unaffected_methods(command: Command, note: Note) -> None:
    """A key that reaches only some methods of a sweep could be taken to reach all."""
    from benchbed.config.checks import scored_by_own_predictions

    names_downstream = any(key.startswith("downstream") for keys in command.sweeps for key in keys)
    if names_downstream and (unaffected := scored_by_own_predictions(command.jobs)):
        note(
            f"Note: the downstream model does not score {', '.join(unaffected)}, which can "
            "predict. To score every method by it, add score_with=downstream."
        )
    untuned = dict.fromkeys(job.method.name for job in command.jobs if not job.tuning.budget)
    tuned = {job.method.name for job in command.jobs if job.tuning.budget}
    if tuned and (left := [name for name in untuned if name not in tuned]):
        note(f"Note: tuning.budget does not tune {', '.join(left)}: no method.search is given.")


def _inputs(command: Command) -> list[str | Path]:
    """Whatever may name a file that the command reads."""
    configs = [job.to_config() for job in command.jobs]
    code = [each.rpartition(":")[0] for each in targets_in(configs)]
    values = [value for config in configs for value in flatten(config).values()]
    return [*command.paths, *command.settings["metrics"], *code, *values]
