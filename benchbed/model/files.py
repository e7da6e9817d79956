"""Finding a saved model in a result folder."""

from collections.abc import Collection
from pathlib import Path

from benchbed.data.read.cells import listed
from benchbed.errors import UserError
from benchbed.model.raw import Model
from benchbed.model.saving import from_bytes
from benchbed.results.archive import MODEL_FILE, STUDY_FILE, load_study, model_files


def load(path: Path, trusted: Collection[str]) -> Model:
    file = model_file(path)
    try:
        return from_bytes(file.read_bytes(), trusted)
    except UserError as error:
        raise UserError(f"{file}: {error}") from error


def model_file(path: Path) -> Path:
    """`path` is the file itself, or a folder that holds one model."""
    for file in (path, path / MODEL_FILE):
        if file.is_file():
            return file
    if not (path / STUDY_FILE).is_file():
        cause = f"holds no {MODEL_FILE}" if path.is_dir() else "does not exist"
        raise UserError(f"'{path}' {cause}. Name a finished command's `out` folder, or its model.")
    names = model_files(load_study(path))
    if saved := [
        f"{path / name} ({job.method.label} on {job.dataset.label})"
        for job, name in names.items()
        if (path / name).is_file()
    ]:
        raise UserError(f"'{path}' has several answers. Name one model: {'; '.join(saved)}.")
    if not names:
        raise UserError(
            f"'{path}' holds no model. One is saved with the answer for a table of your own: "
            "benchbed dataset=file dataset.path=my.csv dataset.target=outcome"
        )
    notes = [note for job in names if job.explanation for note in job.explanation.notes]
    reasons = " ".join(note for note in notes if "not saved" in note)
    lost = f"It lacks {listed(names.values())}. Run its command again."
    raise UserError(f"'{path}' holds no model. {reasons or lost}")
