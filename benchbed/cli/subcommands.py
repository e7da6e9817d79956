"""list, fetch, report, compare, track and ui. Each imports only what it needs."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchbed.config.catalogue import read_catalogue
from benchbed.errors import UserError, unknown

_STATS = {"alpha": 0.05, "margin": 0.01}
_TRACKING = {"uri": None, "experiment": None}


def dispatch(name: str, words: Sequence[str], config_dir: Path | None) -> int:
    if name == "list":
        return _list(words, config_dir)
    commands = {"fetch": _fetch, "report": _report, "compare": _compare, "track": _track, "ui": _ui}
    return commands[name](words)


def _read(words: Sequence[str], defaults: Mapping[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The plain arguments, and the settings. An existing path is an argument, even with `=`."""
    from benchbed.config.overrides import parse_overrides
    from benchbed.config.settings import as_path, read_settings

    arguments = [word for word in words if "=" not in word or as_path(word).exists()]
    overrides = parse_overrides([word for word in words if word not in arguments], {}, False)
    return arguments, read_settings(defaults, overrides)


def _list(groups: Sequence[str], config_dir: Path | None) -> int:
    catalogue = read_catalogue(config_dir)
    for group in groups:
        if group.removesuffix("s") not in catalogue:
            raise unknown("group", group, catalogue)
    for group in [group.removesuffix("s") for group in groups] or catalogue:
        print(f"{group}=")
        for name, entry in catalogue[group].items():
            print(f"  {name:<19} {entry.description}")
    return 0


def _fetch(words: Sequence[str]) -> int:
    from benchbed.data.download import fetch
    from benchbed.data.manifest import manifest_names

    names, settings = _read(words, {"data_dir": None})
    for name in names:
        if name not in manifest_names():
            raise unknown("public data set", name, manifest_names())
    failures = 0
    for name in names or manifest_names():
        try:
            print(f"{name}: {fetch(name, settings['data_dir'])[0].parent}")
        except UserError as error:
            failures += 1
            print(f"{name}: failed. {error}")
    return 1 if failures else 0


def _report(words: Sequence[str]) -> int:
    from benchbed.cli.output import make_console, show_results, write_results
    from benchbed.config.settings import as_path, make_folder
    from benchbed.results.archive import load_study, merge_studies

    folders = [word for word in words if "=" not in word or as_path(word).exists()]
    if not folders:
        raise UserError("Name one or more result folders: benchbed report DIR...")
    study = merge_studies([load_study(as_path(folder)) for folder in folders])
    _, settings = _read(words, {"out": None, "stats": study.config["stats"]})
    out = make_folder("out", settings["out"] or (folders[0] if len(folders) == 1 else None))
    study = dataclasses.replace(study, config={**study.config, "stats": settings["stats"]})
    write_results(study, out)
    show_results(study, out, make_console())
    return 0


def _compare(words: Sequence[str]) -> int:
    from benchbed.cli.output import make_console
    from benchbed.cli.scores import read_scores
    from benchbed.config.settings import as_path, make_folder
    from benchbed.report.comparison import write_comparison

    paths, settings = _read(words, {"out": None, "lower_is_better": False, "stats": _STATS})
    if len(paths) != 1:
        raise UserError("Name one table of scores: benchbed compare SCORES.csv")
    lower = settings["lower_is_better"]
    if not isinstance(lower, bool):
        raise unknown("lower_is_better", lower, ("true", "false"))
    scores, console = read_scores(as_path(paths[0])), make_console()
    out = make_folder("out", settings["out"])
    write_comparison(scores, out, console, lower_is_better=lower, **settings["stats"])
    console.print(f"\nReport: {out / 'report.html'}", soft_wrap=True)
    return 0


def _track(words: Sequence[str]) -> int:
    from benchbed.cli.output import make_console
    from benchbed.cli.tracker import Tracker
    from benchbed.config.settings import as_path
    from benchbed.results.archive import load_study

    folders, settings = _read(words, {"tracking": _TRACKING})
    if not folders:
        raise UserError("Name one or more result folders: benchbed track DIR...")
    tracking, sent = settings["tracking"], []
    for folder in map(as_path, folders):
        stored = load_study(folder).config.get("tracking", {}).get("experiment")
        with Tracker(tracking["uri"], tracking["experiment"] or stored) as tracker:
            sent.append(tracker.send(folder, make_console(), make_console(stderr=True)))
    return 0 if all(sent) else 1


def _ui(words: Sequence[str]) -> int:
    from benchbed.cli.tracker import resolve_uri
    from benchbed.cli.ui import serve

    extra, settings = _read(words, {"tracking": {"uri": None}, "port": None})
    if extra:
        raise UserError(f"ui takes no '{extra[0]}'. For another store, add tracking.uri=URI.")
    return serve(resolve_uri(settings["tracking"]["uri"]), settings["port"])
