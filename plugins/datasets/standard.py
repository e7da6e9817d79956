"""Public data sets that the feature-selection literature shares, beyond the two papers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset, Roles
from benchbed.errors import UserError, unknown
from benchbed.plugins.datasets._public import WHITESPACE, PublicFiles
from benchbed.tasks import SURVIVAL, censored

#: Counted from 0. datasets/madelon.yaml says where the list comes from.
MADELON_TRUE = (
    *(28, 48, 64, 105, 128, 153, 241, 281, 318, 336),
    *(338, 378, 433, 442, 451, 453, 455, 472, 475, 493),
)


def madelon(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("madelon", data_dir)
    train, train_labels, valid, valid_labels = (np.loadtxt(path, int) for path in files.paths)
    y = np.concatenate([train_labels, valid_labels])
    return files.dataset(
        _frame(files, np.vstack([train, valid]), y),
        roles=Roles([files.manifest.columns[position] for position in MADELON_TRUE]),
        test_rows=np.arange(len(y)) >= len(train),
    )


def mice(data_dir: str | None = None, grouped: bool = True) -> Dataset:
    """With `grouped` false, rows of one mouse fall on both sides of a split, as in most papers."""
    if not isinstance(grouped, bool):
        raise UserError(f"dataset.grouped must be true or false, not {grouped!r}.")
    files = PublicFiles("mice", data_dir)
    [path] = files.paths
    frame = files.read() if path.suffix == ".csv" else pd.read_excel(path, engine="calamine")
    mouse = frame.pop("MouseID").str.split("_").str[0]
    # Together these three spell out the class.
    frame = frame.drop(columns=["Genotype", "Treatment", "Behavior"])
    return files.dataset(frame, "multiclass", groups=mouse.to_numpy() if grouped else None)


def airfoil(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("airfoil", data_dir)
    return files.dataset(files.read("\t"), "regression")


def abalone(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("abalone", data_dir)
    return files.dataset(files.read().astype({"rings": float}), "regression")


def house_value(data_dir: str | None = None) -> Dataset:
    """Without column B, of which the manifest warns."""
    files = PublicFiles("house", data_dir)
    return replace(files.dataset(files.read(WHITESPACE).drop(columns="B"), "regression"), notes=())


def glass_index(data_dir: str | None = None) -> Dataset:
    """The refractive index of all the samples, from their oxides."""
    files = PublicFiles("glass", data_dir)
    frame = files.read().drop(columns=["Id", "type"])
    return files.dataset(frame[[*frame.columns[1:], "RI"]], "regression")


def arrhythmia(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("arrhythmia", data_dir)
    frame = files.read()
    return files.dataset(frame.assign(rhythm=np.where(frame["rhythm"] == 1, "normal", "abnormal")))


def biodeg(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("biodeg", data_dir)
    return files.dataset(files.read(";"))


def cnae(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("cnae", data_dir)
    frame = files.read()
    return files.dataset(frame[[*frame.columns[1:], "activity"]], "multiclass")


def libras(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("libras", data_dir)
    return files.dataset(files.read(), "multiclass")


def magic(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("magic", data_dir)
    return files.dataset(files.read())


def ozone(data_dir: str | None = None, order: str | None = None) -> Dataset:
    """With `order` "date", every split trains on earlier days than it tests."""
    files = PublicFiles("ozone", data_dir)
    frame = files.read().astype({"ozone_day": int})
    days = pd.to_datetime(frame.pop("date"), format="%m/%d/%Y").to_numpy()
    if order is None:
        return files.dataset(frame)
    if order != "date":
        raise unknown("dataset.order", order, ["date"])
    return files.dataset(frame, order=days, design_names={"order": order})


def spambase(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("spambase", data_dir)
    return files.dataset(files.read())


def wpbc(data_dir: str | None = None, event: str | None = None) -> Dataset:
    """With `event` "recurrence", the target is the censored time to a recurrence."""
    files = PublicFiles("wpbc", data_dir)
    frame = files.read()
    # The time is that of the recurrence where there was one, so it is part of the outcome.
    classes = files.dataset(frame[[*frame.columns[3:], "recurrence"]])
    if event is None:
        return classes
    if event != "recurrence":
        raise unknown("dataset.event", event, ["recurrence"])
    y = censored(frame["months"], frame[event] == "R")
    return Dataset(classes.X, y, SURVIVAL, target="months", design_names={"event": event})


def colon(data_dir: str | None = None) -> Dataset:
    return _microarray("colon", data_dir)


def leukemia(data_dir: str | None = None) -> Dataset:
    return _microarray("leukemia", data_dir)


def prostate(data_dir: str | None = None) -> Dataset:
    return _microarray("prostate", data_dir)


def _microarray(name: str, data_dir: str | None) -> Dataset:
    from scipy.io import loadmat

    files = PublicFiles(name, data_dir)
    arrays = loadmat(files.paths[0])
    return files.dataset(_frame(files, arrays["X"], arrays["Y"].ravel()))


def _frame(files: PublicFiles, X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    *features, target = files.manifest.columns
    return pd.DataFrame(X, columns=features).assign(**{target: y.astype(int)})
