"""`benchbed report`: result folders, merged or set beside a leaderboard, and reported again."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from benchbed.analysis.jobs import with_stability
from benchbed.cli.output import make_console, save_and_show, without_secrets
from benchbed.cli.words import is_argument, read_paper, read_words
from benchbed.config.settings import as_path, out_folder
from benchbed.errors import UserError
from benchbed.results.archive import load_study
from benchbed.results.commands import PROGRAM, with_statistics
from benchbed.results.folder import ResultFolder
from benchbed.results.labels import ranking_metrics, with_display_names
from benchbed.results.leaderboard import load_leaderboard, place, save_leaderboard
from benchbed.results.merge import merge_studies
from benchbed.results.study import Study

#: The keys that an earlier release did not store.
_ADDED_STATS = ("control", "at_fdr")


def report(words: Sequence[str]) -> int:
    folders = [word for word in words if is_argument(word)]
    typed = dict(word.split("=", 1) for word in words if word not in folders)
    board, store = typed.pop("leaderboard", None), typed.pop("store", None)
    study = _study(folders, board)
    paper, rest = read_paper([f"{k}={v}" for k, v in typed.items()], study.config.get("paper", {}))
    stats = {key: study.config["stats"].get(key) for key in (*study.config["stats"], *_ADDED_STATS)}
    defaults: Mapping[str, Any] = {"out": None, "stats": stats}
    _, settings = read_words(rest, defaults, others=["leaderboard", "store", *asdict(paper)])
    for name in ranking_metrics(settings["stats"]):
        study.metric(name)
    commands = list(study.commands)
    if store is None and (board is not None or len(folders) > 1):
        named = [] if board is None else [f"leaderboard={board}"]
        commands.append(shlex.join([*PROGRAM, "report", *folders, *named]))
    study = replace(
        study,
        config={**study.config, "stats": settings["stats"]},
        commands=with_statistics(commands, [w for w in rest if w.startswith("stats")]),
    )
    if store is not None:
        if "leaderboard" in study.config or any(not key.startswith("stats.") for key in typed):
            raise UserError("store writes only the table. Give it result folders, and any stats.*.")
        save_leaderboard(with_stability(without_secrets(study)), as_path(store))
        make_console().print(f"Leaderboard: {store}, with its .json beside it", soft_wrap=True)
        return 0
    with_display_names(study, paper.names)  # A wrong name stops the command before it writes.
    if len(rest) < len(typed):
        study = replace(study, config={**study.config, "paper": asdict(paper)})
    in_place = len(folders) == 1 and board is None
    out = out_folder(settings["out"] or (folders[0] if in_place else None))
    if board is not None and out.resolve() in [as_path(each).resolve() for each in folders]:
        raise UserError(f"The leaderboard would replace the results in {out}. Set another out=.")
    with ResultFolder(out) as folder:
        save_and_show(study, folder, make_console())
    return 0


def _study(folders: Sequence[str], board: str | None) -> Study:
    studies = [load_study(as_path(folder)) for folder in folders]
    for folder, study in zip(folders, studies, strict=True):
        if "leaderboard" in study.config and (board is not None or len(studies) > 1):
            raise UserError(
                f"{folder} holds a leaderboard's stored scores. Name the folders of the runs "
                "themselves, and leaderboard=NAME."
            )
    if board is not None:
        stored = load_leaderboard(board)
        return place(merge_studies(studies), stored) if studies else stored
    if not studies:
        raise UserError("Name one or more result folders: benchbed report DIR...")
    return merge_studies(studies)
