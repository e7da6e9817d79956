"""A saved model as an MLflow model, with no pickle. Logged models name this module to load them."""

import hashlib
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import mlflow.models
import mlflow.pyfunc
import numpy as np
from mlflow.types.schema import AnyType, ColSpec, Schema

from benchbed.model import load
from benchbed.model.raw import Model
from benchbed.model.saving import described
from benchbed.results.archive import MODEL_FILE

#: A server has no command line of ours, so this holds `trusted`, with commas between the types.
TRUSTED_VARIABLE = "BENCHBED_TRUSTED"
_ENVIRONMENT = (
    "MLflow cannot build this model's environment, as benchbed is on no package index. "
    "Install benchbed, and serve with --env-manager local."
)


def model_artifacts(model: bytes | None) -> dict[str, bytes]:
    """The files of `runs:/RUN/model`, by path. The same model always gives the same bytes."""
    if model is None:
        return {}
    description = mlflow.models.Model("model", model_uuid=hashlib.sha256(model).hexdigest()[:32])
    description.utc_time_created = None
    # MLflow warns that there is no example of the input, which would be the user's rows.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        file, saved = Path(folder, MODEL_FILE), Path(folder, "model")
        file.write_bytes(model)
        # benchbed is left out of the requirements: pip would look for that name on an index.
        mlflow.pyfunc.save_model(
            saved,
            __name__,
            data_path=file,
            mlflow_model=description,
            pip_requirements=[],
            signature=_signature(described(model)),
            metadata={"environment": _ENVIRONMENT},
        )
        files = sorted(path for path in saved.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _signature(model: Model) -> mlflow.models.ModelSignature:
    """An input has no fixed type, since 70, 70.0 and "70 kg" are all read."""
    inputs = (
        Schema([ColSpec(AnyType(), name) for name in model.features]) if model.features else None
    )
    kinds = {"f": "double", "i": "long", "b": "boolean"}
    predictions = model.predict_values(np.full((1, len(model.inputs)), np.nan))
    outputs = [
        ColSpec(kinds.get(cells.dtype.kind, "string"), name) for name, cells in predictions.items()
    ]
    return mlflow.models.ModelSignature(inputs, Schema(outputs))


def _load_pyfunc(path: str) -> Any:
    """MLflow calls this, and then the result's `predict` with a data frame."""
    return load(path, os.environ.get(TRUSTED_VARIABLE, "").split(","))
