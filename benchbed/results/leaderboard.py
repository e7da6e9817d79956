"""A leaderboard: a study's scores as a small table, beside which a new method can be set.

NAME.csv has a row per cell. NAME.json says what was run, so that unlike results can be refused.
"""

import csv
import io
import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from benchbed.errors import UserError, unknown
from benchbed.metrics.standard import STABILITY, STANDARD
from benchbed.results.atomic import write_atomically
from benchbed.results.commands import is_report
from benchbed.results.formats import to_plain
from benchbed.results.labels import flatten, ranking_metrics, split_conditions
from benchbed.results.study import Cell, DatasetInfo, Job, Study, Variant

#: Format 2 adds `time_limit`, the column `stability` and keys of `stats`, which format 1 lacks.
FORMAT = 2
_METRICS = (*STANDARD, STABILITY.name)
_DATA_KEYS = ("dataset", "protocol", "seed")
_INFO_KEYS = ("task", "n_rows", "roles_vary", "fresh_draws", "test_overlap", "sample_digest")
_ADVICE = "Run its experiment, and change only method=."
_TIMES = (
    "The stored methods were not fitted again. Their times are from the machine that ran them: to "
    "compare times, run one of them on yours too."
)


def built_in_folder() -> Path:
    return Path(str(files("benchbed.conf") / "leaderboard"))


def save_leaderboard(study: Study, path: Path) -> None:
    """Write `path`, which ends in .csv, and the .json file beside it."""
    about = path.with_suffix(".json")
    if path.suffix != ".csv" or not path.parent.is_dir():
        raise UserError(f"store names a .csv file in an existing folder, not {path}.")
    if (path.exists() or about.exists()) and not _is_leaderboard(about):
        raise UserError(f"{path} or {about.name} exists, and is no leaderboard. Name another file.")
    for metric in set(ranking_metrics(study.config["stats"])).difference(_METRICS):
        raise UserError(
            f"A leaderboard keeps only the standard metrics. Rank by one, not {metric}."
        )
    _check_fingerprints(study)
    measured = {name for job in study.jobs for cell in job.cells for name in cell.metrics}
    columns = ["method", "dataset", "split", "status", *(m for m in _METRICS if m in measured)]
    table = io.StringIO()
    writer = csv.DictWriter(
        table, [*columns, "reason", "warnings"], extrasaction="ignore", lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(_row(job, cell) for job in study.jobs for cell in job.cells)
    description = {
        "leaderboard_format": FORMAT,
        **{key: getattr(study, key) for key in ("title", "versions", "notes")},
        "commands": [_without_folders(each) for each in study.commands if not is_report(each)],
        "stats": study.config["stats"],
        "time_limit": study.config.get("time_limit"),
        "datasets": {job.dataset.label: _dataset_entry(job, study) for job in study.jobs},
        "methods": {job.method.label: _method_entry(job) for job in study.jobs},
    }
    write_atomically(path, table.getvalue().encode())
    write_atomically(about, f"{json.dumps(to_plain(description), indent=1)}\n".encode())


def load_leaderboard(name: str) -> Study:
    """By the name of a built-in one, or the path of its table. Its jobs name no features."""
    built_in = {path.stem: path for path in sorted(built_in_folder().glob("*.csv"))}
    path = built_in.get(name.removeprefix("leaderboard_"), Path(name).expanduser())
    if path.suffix != ".csv":
        raise UserError(f"{unknown('leaderboard', name, built_in)} Or name a stored .csv file.")
    try:
        about = json.loads(path.with_suffix(".json").read_bytes())
        if about["leaderboard_format"] > FORMAT:
            raise UserError(f"{path} was written by a newer benchbed. Upgrade to open it.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _study(about, csv.DictReader(file), path.stem)
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, csv.Error) as error:
        raise UserError(
            f"Cannot read the leaderboard {path}, with {path.stem}.json beside it: {error!r}. "
            "`benchbed report DIR store=FILE.csv` writes both."
        ) from error


def place(study: Study, board: Study) -> Study:
    """`study`'s methods beside the board's, on the data sets that `study` has.

    Raises UserError unless they had the same data, splits, sizes, downstream models and budget.
    """
    _check_fingerprints(study)
    taken = {job.method.name for job in board.jobs}
    jobs, datasets = [], {}
    for job in study.jobs:
        info = study.datasets[job.dataset.label]
        dataset = _same_dataset(job, info, board)
        datasets[dataset.label] = info
        method = replace(job.method, name=job.method.name + " (new)" * (job.method.name in taken))
        # A tuned cell's time is that of many fits.
        limit = None if _budget(job) else board.config["time_limit"]
        cells = [_within(replace(c, metrics=_comparable(c.metrics)), limit) for c in job.cells]
        jobs.append(replace(job, method=method, dataset=dataset, cells=cells, explanation=None))
    rivals = [job for job in board.jobs if job.dataset.label in datasets]
    _check_scoring(jobs, rivals, board.config["leaderboard"])
    if not board.config["stats"].get("at_fdr"):  # There a method's curve may have any sizes.
        _check_conditions(jobs, rivals, board.config["leaderboard"])
    notes = [*board.notes, *study.notes, _TIMES]
    if len(datasets) < len(board.datasets):
        notes.append(
            f"This covers {len(datasets)} of the leaderboard's {len(board.datasets)} problems."
        )
    versions = {
        name: ", ".join(
            dict.fromkeys(s.versions[name] for s in (board, study) if name in s.versions)
        )
        for name in {**board.versions, **study.versions}
    }
    return replace(
        board,
        jobs=[*jobs, *rivals],
        datasets=datasets,
        commands=[*board.commands, *study.commands],
        versions=versions,
        notes=list(dict.fromkeys(notes)),
        id=study.id,
        further_metrics=study.further_metrics,
    )


def _is_leaderboard(about: Path) -> bool:
    return about.is_file() and b'"leaderboard_format"' in about.read_bytes()[:100]


def _check_fingerprints(study: Study) -> None:
    if not all(info.sample_digest for info in study.datasets.values()):
        raise UserError(
            "An older benchbed wrote these results, and did not record their splits. "
            "Run their command again."
        )


def _comparable(metrics: Mapping[str, float]) -> dict[str, float]:
    """Rounded, so that equal scores tie, and in CPU time, which no other work can change."""
    timed = {"fit_seconds": metrics["cpu_seconds"]} if "cpu_seconds" in metrics else {}
    return {name: float(f"{value:.6g}") for name, value in {**metrics, **timed}.items()}


def _within(cell: Cell, limit: float | None) -> Cell:
    if limit is None or (seconds := cell.metrics.get("fit_seconds", 0)) <= limit:
        return cell
    reason = f"Its fit took {seconds:.3g} s, past the leaderboard's time_limit of {limit:g}."
    return Cell(cell.split, "timeout", reason)


def _without_folders(command: str) -> str:
    """The table is made to be shared, and its maker's folders change no result."""
    words = shlex.split(command)
    return shlex.join(
        w for w in words if w.partition("=")[0] not in ("out", "cache_dir", "data_dir")
    )


def _row(job: Job, cell: Cell) -> dict[str, object]:
    names = {"method": job.method.label, "dataset": job.dataset.label, "split": cell.split}
    texts = {"status": cell.status, "reason": cell.reason, "warnings": "\n".join(cell.warnings)}
    return {
        **names,
        **{name: f"{value:.6g}" for name, value in _comparable(cell.metrics).items()},
        **texts,
    }


def _dataset_entry(job: Job, study: Study) -> dict[str, Any]:
    info = study.datasets[job.dataset.label]
    return {
        "variant": job.dataset,
        "config": {key: job.config[key] for key in _DATA_KEYS},
        "n_features": len(info.features),
        "info": {key: getattr(info, key) for key in _INFO_KEYS},
    }


def _method_entry(job: Job) -> dict[str, Any]:
    config = {key: value for key, value in job.config.items() if key not in _DATA_KEYS}
    return {"variant": job.method, "config": config}


def _study(about: Mapping[str, Any], rows: Iterable[Mapping[str, str]], name: str) -> Study:
    cells: dict[tuple[str, str], list[Cell]] = {}
    for row in rows:
        metrics = {key: float(row[key]) for key in _METRICS if row.get(key)}
        status: Any = row["status"]
        warnings = row["warnings"].splitlines()
        cell = Cell(int(row["split"]), status, row["reason"], True, metrics, warnings=warnings)
        cells.setdefault((row["method"], row["dataset"]), []).append(cell)
    if not cells:
        raise ValueError("it has no rows")
    jobs = []
    for labels, found in cells.items():
        method, dataset = about["methods"][labels[0]], about["datasets"][labels[1]]
        config = {**method["config"], **dataset["config"], "stored": True}
        jobs.append(Job(Variant(**method["variant"]), Variant(**dataset["variant"]), found, config))
    return Study(
        jobs,
        {
            label: DatasetInfo(features=[*map(str, range(each["n_features"]))], **each["info"])
            for label, each in about["datasets"].items()
        },
        config={
            "stats": about["stats"],
            "leaderboard": name,
            "time_limit": about.get("time_limit"),
        },
        **{key: about[key] for key in ("title", "commands", "versions", "notes")},
    )


def _differences(job: Job, stored: Job, key: str) -> list[str]:
    """Only the stored settings count: a later release may move a plugin, or add parameters."""
    own, theirs = (flatten({key: each.config.get(key)}) for each in (job, stored))
    return [
        f"{name.removesuffix('.name')} is {own.get(name)}, not {value}"
        for name, value in theirs.items()
        if own.get(name) != value and not name.endswith("_target_")
    ]


def _same_dataset(job: Job, info: DatasetInfo, board: Study) -> Variant:
    name, label = board.config["leaderboard"], job.dataset.label
    each_once = {each.dataset.label: each for each in board.jobs}.values()
    alike = [each for each in each_once if not _differences(job, each, "dataset")]
    if not alike:
        names = ", ".join(dict.fromkeys(each.dataset.name for each in each_once))
        raise UserError(
            f"The leaderboard {name} does not have the data set {label} with these settings. "
            f"It has {names}. {_ADVICE}"
        )
    faults = {
        each: _differences(job, each, "protocol") + _differences(job, each, "seed")
        for each in alike
    }
    stored = min(alike, key=lambda each: len(faults[each]))
    if not faults[stored] and len(job.cells) != len(stored.cells):
        faults[stored] = [f"there are {len(job.cells)}, not {len(stored.cells)}"]
    if faults[stored]:
        raise UserError(
            f"On {label}, the splits differ from those of the leaderboard {name}: "
            f"{faults[stored][0]}. {_ADVICE}"
        )
    if info.sample_digest != board.datasets[stored.dataset.label].sample_digest:
        raise UserError(
            f"The data of {label}, or the rows in its splits, differ from those of the leaderboard "
            f"{name}, which ran with benchbed {board.versions.get('benchbed')} and NumPy "
            f"{board.versions.get('numpy')}. Use its files and versions, leave this data set out, "
            "or run the rivals too."
        )
    return stored.dataset


def _check_scoring(jobs: Sequence[Job], rivals: Sequence[Job], name: str) -> None:
    ways = {each.method.label: each for each in rivals}.values()
    budgets = {0, *map(_budget, ways)}
    for label, job in {each.method.label: each for each in jobs}.items():
        faults = (
            _differences(job, each, "downstream") + _differences(job, each, "score_with")
            for each in ways
        )
        if fault := min(faults, key=len):
            raise UserError(
                f"{label} was not scored as on the leaderboard {name}: {fault[0]}. {_ADVICE}"
            )
        if _budget(job) not in budgets:
            raise UserError(
                f"{label} had tuning.budget={_budget(job)}, and the methods of the leaderboard "
                f"{name} had {max(budgets)}. Use that budget, or run the rivals with yours."
            )


def _check_conditions(jobs: Sequence[Job], rivals: Sequence[Job], name: str) -> None:
    theirs = _conditions(rivals)
    for (method, dataset), own in _conditions(jobs).items():
        wanted = max((each for (_, at), each in theirs.items() if at == dataset), key=len)
        if own != wanted:
            raise UserError(
                f"On {dataset}, {method} ran with {_listed(own)}, and the methods of the "
                f"leaderboard {name} with {_listed(wanted)}. {_ADVICE}"
            )


def _budget(job: Job) -> int:
    return int(job.config.get("tuning", {}).get("budget", 0))


def _conditions(jobs: Iterable[Job]) -> dict[tuple[str, str], set[str]]:
    """By method and data set, each combination of the swept sizes and downstream models."""
    found: dict[tuple[str, str], set[str]] = {}
    for job in jobs:
        method, values = split_conditions(job.method)
        text = " and ".join(f"{key}={values[key]}" for key in sorted(values))
        found.setdefault((method.label, job.dataset.label), set()).add(text)
    return found


def _listed(conditions: Iterable[str]) -> str:
    return "; ".join(sorted(filter(None, conditions))) or "one size and downstream model"
