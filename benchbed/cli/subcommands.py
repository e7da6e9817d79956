"""The subcommands. Each imports only what it needs."""

from collections.abc import Sequence
from pathlib import Path

from benchbed.config.catalogue import read_catalogue
from benchbed.errors import UserError, unknown
from benchbed.secrets import hide_in_message
from benchbed.terminal_text import printable

_STATS = {"alpha": 0.05, "margin": 0.01}
_TRACKING = {"uri": None, "experiment": None, "log_rows": False}


def dispatch(name: str, words: Sequence[str], config_dir: Path | None) -> int:
    if name == "list":
        return _list(words, config_dir)
    if name == "predict":
        from benchbed.cli.predict import predict

        return predict(words)
    if name == "validate":
        from benchbed.cli.validate import validate

        return validate(words)
    commands = {"fetch": _fetch, "report": _report, "compare": _compare, "track": _track, "ui": _ui}
    return commands[name](words)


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
    from benchbed.cli.words import read_words
    from benchbed.data.download import fetch, manifest_names

    names, settings = read_words(words, {"data_dir": None})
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
    from benchbed.cli.report import report

    return report(words)


def _compare(words: Sequence[str]) -> int:
    from benchbed.cli.output import make_console
    from benchbed.cli.scores import read_scores
    from benchbed.cli.words import read_paper, read_words
    from benchbed.config.settings import as_path, out_folder
    from benchbed.report.comparison import write_comparison
    from benchbed.results.folder import REPORT_FILES, ResultFolder

    if any(word.startswith("leaderboard=") for word in words):
        return _report(words)
    paper, words = read_paper(words, {})
    defaults = {"out": None, "lower_is_better": False, "stats": _STATS}
    paths, settings = read_words(words, defaults, others=["leaderboard", *vars(paper)])
    if len(paths) != 1:
        raise UserError("Name one table of scores: benchbed compare SCORES.csv")
    lower = settings["lower_is_better"]
    if not isinstance(lower, bool):
        raise unknown("lower_is_better", lower, ("true", "false"))
    scores, console = read_scores(as_path(paths[0])), make_console()
    out = out_folder(settings["out"])
    with ResultFolder(out, paths, REPORT_FILES) as folder, folder.draft() as draft:
        write_comparison(
            scores, draft, console, lower_is_better=lower, paper=paper, **settings["stats"]
        )
    console.print(f"\nReport: {out / 'report.html'}", soft_wrap=True)
    return 0


def _track(words: Sequence[str]) -> int:
    from benchbed.cli.output import make_console
    from benchbed.cli.tracker import Tracker
    from benchbed.cli.words import read_words
    from benchbed.config.settings import as_path
    from benchbed.results.archive import load_study

    folders, settings = read_words(words, {"tracking": _TRACKING})
    if not folders:
        raise UserError("Name one or more result folders: benchbed track DIR...")
    tracking, sent = settings["tracking"], []
    for folder in map(as_path, folders):
        stored = load_study(folder).config.get("tracking", {}).get("experiment")
        with Tracker(
            tracking["uri"], tracking["experiment"] or stored, tracking["log_rows"]
        ) as tracker:
            sent.append(tracker.send(folder, make_console(), make_console(stderr=True)))
    return 0 if all(sent) else 1


def _ui(words: Sequence[str]) -> int:
    from benchbed.cli.tracker import resolve_uri
    from benchbed.cli.ui import serve
    from benchbed.cli.words import read_words

    extra, settings = read_words(words, {"tracking": {"uri": None}, "port": None})
    if extra:
        raise UserError(f"ui takes no '{extra[0]}'. For another store, add tracking.uri=URI.")
    return serve(resolve_uri(settings["tracking"]["uri"]), settings["port"])
