"""A study in its result folder, so that a report needs neither the cache nor the data."""

import dataclasses
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchbed.data.dataset import Roles
from benchbed.errors import UserError
from benchbed.results.labels import dataset_variants, method_variants
from benchbed.results.store import UNREADABLE, read_packed, write_packed
from benchbed.results.study import Cell, DatasetInfo, Job, Published, Study, Variant
from benchbed.seeds import digest

STUDY_FORMAT = 1
STUDY_FILE = "study.json.gz"


def save_study(study: Study, folder: Path) -> None:
    write_packed(folder / STUDY_FILE, {"format": STUDY_FORMAT, **to_plain(study)})


def load_study(folder: Path) -> Study:
    path = folder / STUDY_FILE
    if not path.is_file():
        raise UserError(
            f"{folder} holds no results ({STUDY_FILE}). Name a finished command's `out` folder."
        )
    try:
        stored = read_packed(path)
    except UNREADABLE as error:
        raise UserError(
            f"{path} is damaged. Run its command again: finished cells come from the cache."
        ) from error
    if stored.pop("format") > STUDY_FORMAT:
        raise UserError(f"{path} was written by a newer benchbed. Upgrade to open it.")
    return Study(
        **stored
        | {
            "jobs": [_job(job) for job in stored["jobs"]],
            "references": {label: _job(job) for label, job in stored["references"].items()},
            "datasets": {
                label: DatasetInfo(**info | {"roles": info["roles"] and Roles(**info["roles"])})
                for label, info in stored["datasets"].items()
            },
            "published": [Published(**figure) for figure in stored["published"]],
        }
    )


def to_plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def cell_from_plain(stored: dict[str, Any]) -> Cell:
    arrays: dict[str, Any] = {
        name: np.array(stored[name])
        for name in ("selected", "scores", "pareto_front")
        if stored[name] is not None
    }
    return Cell(**stored | arrays)


def _job(stored: dict[str, Any]) -> Job:
    cells = [cell_from_plain(cell) for cell in stored["cells"]]
    return Job(Variant(**stored["method"]), Variant(**stored["dataset"]), cells, stored["config"])


def merge_studies(studies: Sequence[Study]) -> Study:
    """Jobs are named anew. Where a cell is in several, the last one that succeeded counts."""
    if len(studies) == 1:
        return studies[0]
    pairs = [(study, job) for study in studies for job in study.jobs]
    configs = [job.config for _, job in pairs]
    jobs: dict[tuple[str, str], Job] = {}
    datasets: dict[str, DatasetInfo] = {}
    references = {}
    for (study, job), method, dataset in zip(
        pairs, method_variants(configs), dataset_variants(configs), strict=True
    ):
        info = study.datasets[job.dataset.label]
        known = datasets.get(dataset.label, info)
        if known.digest != info.digest:
            raise UserError(
                f"The folders hold different data under the name {dataset.label}, so their "
                "results cannot be compared. Run the older command again on the present data."
            )
        twins = {**known.interchangeable, **info.interchangeable}
        datasets[dataset.label] = dataclasses.replace(info, interchangeable=twins)
        if reference := study.references.get(job.dataset.label):
            references[dataset.label] = dataclasses.replace(reference, dataset=dataset)
        earlier = jobs.get((method.label, dataset.label), job)
        cells = [
            old if old.status == "ok" and new.status != "ok" else new
            for old, new in zip(earlier.cells, job.cells, strict=True)
        ]
        jobs[method.label, dataset.label] = Job(method, dataset, cells, job.config)
    versions: dict[str, list[str]] = {}
    for study in studies:
        for name, version in study.versions.items():
            versions.setdefault(name, []).append(version)
    published = {digest(vars(each)): each for study in studies for each in study.published}
    return Study(
        jobs=list(jobs.values()),
        datasets=datasets,
        references=references,
        title="; ".join(dict.fromkeys(study.title for study in studies if study.title)),
        commands=list(dict.fromkeys(line for study in studies for line in study.commands)),
        config={"stats": studies[-1].config.get("stats", {})},
        versions={name: ", ".join(dict.fromkeys(each)) for name, each in versions.items()},
        published=list(published.values()),
        notes=list(dict.fromkeys(note for study in studies for note in study.notes)),
        id=uuid.uuid4().hex[:12],
    )
