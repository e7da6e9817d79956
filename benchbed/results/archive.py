"""A study in its result folder, so that a report needs neither the cache nor the data."""

from dataclasses import replace
from pathlib import Path

from benchbed.errors import UserError
from benchbed.results.atomic import write_atomically
from benchbed.results.formats import read_study, write_study
from benchbed.results.migrations import NewerFormatError
from benchbed.results.store import UNREADABLE, read_packed, write_packed
from benchbed.results.study import Job, Study

STUDY_FILE = "study.json.gz"
MODEL_FILE = "model.zip"


def save_study(study: Study, folder: Path) -> None:
    write_packed(folder / STUDY_FILE, write_study(study))
    for job, name in model_files(study).items():
        if job.explanation is not None and job.explanation.model is not None:
            write_atomically(folder / name, job.explanation.model)


def model_files(study: Study) -> dict[Job, str]:
    """Where each job that answers for a table keeps its model, if that could be saved."""
    jobs = [job for job in study.jobs if job.explanation is not None]
    return {
        job: MODEL_FILE if len(jobs) == 1 else f"model-{k}.zip" for k, job in enumerate(jobs, 1)
    }


def load_study(folder: Path) -> Study:
    path = folder / STUDY_FILE
    if not path.is_file():
        raise UserError(
            f"{folder} holds no results ({STUDY_FILE}). Name a finished command's `out` folder."
        )
    try:
        study = read_study(read_packed(path))
    except NewerFormatError as error:
        raise UserError(f"{path} was written by a newer benchbed. Upgrade to open it.") from error
    except UNREADABLE as error:
        raise UserError(
            f"{path} is damaged. Run its command again: finished cells come from the cache."
        ) from error
    with_models = {
        job: replace(job, explanation=replace(job.explanation, model=(folder / name).read_bytes()))
        for job, name in model_files(study).items()
        if job.explanation is not None and (folder / name).is_file()
    }
    return replace(study, jobs=[with_models.get(job, job) for job in study.jobs])
