"""A saved model as an MLflow model, with no pickle. Logged models name this module to load them."""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any

import mlflow.models
import mlflow.pyfunc

from benchbed.model import load
from benchbed.results.archive import MODEL_FILE

#: A server has no command line of ours, so this holds `trusted`, with commas between the types.
TRUSTED_VARIABLE = "BENCHBED_TRUSTED"


def model_artifacts(model: bytes | None) -> dict[str, bytes]:
    """The files of `runs:/RUN/model`, by path. The same model always gives the same bytes."""
    if model is None:
        return {}
    description = mlflow.models.Model("model", model_uuid=hashlib.sha256(model).hexdigest()[:32])
    description.utc_time_created = None
    with tempfile.TemporaryDirectory() as folder:
        file, saved = Path(folder, MODEL_FILE), Path(folder, "model")
        file.write_bytes(model)
        # benchbed is left out of the requirements: pip would look for that name on an index.
        mlflow.pyfunc.save_model(
            saved, __name__, data_path=file, mlflow_model=description, pip_requirements=[]
        )
        files = sorted(path for path in saved.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _load_pyfunc(path: str) -> Any:
    """MLflow calls this, and then the result's `predict` with a data frame."""
    return load(path, os.environ.get(TRUSTED_VARIABLE, "").split(","))
