"""list, fetch, report, predict, compare, track and ui. Each imports only what it needs."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchbed.config.catalogue import read_catalogue
from benchbed.errors import UserError, unknown
from benchbed.secrets import hide_in_message
from benchbed.terminal_text import printable

_STATS = {"alpha": 0.05, "margin": 0.01}
_TRACKING = {"uri": None, "experiment": None}


def dispatch(name: str, words: Sequence[str], config_dir: Path | None) -> int:
    if name == "list":
        return _list(words, config_dir)
    if name == "predict":
        from benchbed.cli.predict import predict

        return predict(words)
    commands = {"fetch": _fetch, "report": _report, "compare": _compare, "track": _track, "ui": _ui}
    return commands[name](words)


def _read(words: Sequence[str], defaults: Mapping[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The plain arguments, and the settings. An existing path is an argument, even with `=`."""
    from benchbed.config.overrides import parse_overrides
    from benchbed.config.settings import as_path, check_settings, read_settings, resolve

    arguments = [word for word in words if "=" not in word or as_path(word).exists()]
    overrides = parse_overrides([word for word in words if word not in arguments], {}, False)
    return arguments, check_settings(resolve(read_settings(defaults, overrides), {}))


def _list(groups: Sequence[str], config_dir: Path | None) -> int:
    catalogue = read_catalogue(config_dir)
    for group in groups:
        if group.removesuffix("s") not in catalogue:
            raise unknown("group", group, catalogue)
    for group in [group.removesuffix("s") for group in groups] or catalogue:
        print(f"{group}=")
        for name, entry in catalogue[group].items():
            print(printable(f"  {name:<19} {entry.description}"))
    return 0


def _fetch(words: Sequence[str]) -> int:
    from benchbed.data.download import fetch, manifest_names

    names, settings = _read(words, {"data_dir": None})
    for name in names:
        if name not in manifest_names():
            raise unknown("public data set", name, manifest_names())
    failures = 0
    for name in names or manifest_names():
        try:
            outcome = str(fetch(name, settings["data_dir"])[0].parent)
        except UserError as error:
            failures += 1
            outcome = f"failed. {hide_in_message(str(error))}"
        print(printable(f"{name}: {outcome}"))
    return 1 if failures else 0


def _report(words: Sequence[str]) -> int:
    from benchbed.cli.output import make_console, save_and_show
    from benchbed.config.settings import as_path, out_folder
    from benchbed.results.archive import load_study
    from benchbed.results.folder import ResultFolder
    from benchbed.results.merge import merge_studies

    folders = [word for word in words if "=" not in word or as_path(word).exists()]
    if not folders:
        raise UserError("Name one or more result folders: benchbed report DIR...")
    study = merge_studies([load_study(as_path(folder)) for folder in folders])
    _, settings = _read(words, {"out": None, "stats": study.config["stats"]})
    if settings["stats"]["metric"] is not None:
        study.metric(settings["stats"]["metric"])
    out = out_folder(settings["out"] or (folders[0] if len(folders) == 1 else None))
    study = dataclasses.replace(study, config={**study.config, "stats": settings["stats"]})
    with ResultFolder(out) as folder:
        save_and_show(study, folder, make_console())
    return 0


def _compare(words: Sequence[str]) -> int:
    from benchbed.cli.output import make_console
    from benchbed.cli.scores import read_scores
    from benchbed.config.settings import as_path, out_folder
    from benchbed.report.comparison import write_comparison
    from benchbed.results.folder import REPORT_FILES, ResultFolder

    paths, settings = _read(words, {"out": None, "lower_is_better": False, "stats": _STATS})
    if len(paths) != 1:
        raise UserError("Name one table of scores: benchbed compare SCORES.csv")
    lower = settings["lower_is_better"]
    if not isinstance(lower, bool):
        raise unknown("lower_is_better", lower, ("true", "false"))
    scores, console = read_scores(as_path(paths[0])), make_console()
    out = out_folder(settings["out"])
    with ResultFolder(out, paths, REPORT_FILES) as folder, folder.draft() as draft:
        write_comparison(scores, draft, console, lower_is_better=lower, **settings["stats"])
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
