"""A study in its result folder, so that a report needs neither the cache nor the data."""

from pathlib import Path

from benchbed.errors import UserError
from benchbed.results.formats import NewerFormatError, read_study, to_plain, write_study  # noqa: F401
from benchbed.results.formats import read_cell as cell_from_plain  # noqa: F401
from benchbed.results.merge import merge_studies  # noqa: F401
from benchbed.results.store import UNREADABLE, read_packed, write_packed
from benchbed.results.study import Study

STUDY_FILE = "study.json.gz"


def save_study(study: Study, folder: Path) -> None:
    write_packed(folder / STUDY_FILE, write_study(study))


def load_study(folder: Path) -> Study:
    path = folder / STUDY_FILE
    if not path.is_file():
        raise UserError(
            f"{folder} holds no results ({STUDY_FILE}). Name a finished command's `out` folder."
        )
    try:
        return read_study(read_packed(path))
    except NewerFormatError as error:
        raise UserError(f"{path} was written by a newer benchbed. Upgrade to open it.") from error
    except UNREADABLE as error:
        raise UserError(
            f"{path} is damaged. Run its command again: finished cells come from the cache."
        ) from error
