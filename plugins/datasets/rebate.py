"""The ReBATE benchmark (Urbanowicz et al., 2018): simulated genotypes with a known truth."""

from dataclasses import replace

import pandas as pd

from benchbed.data.dataset import Dataset, Roles
from benchbed.data.download import read_manifest, verified_files
from benchbed.data.download.manifest import File, Manifest
from benchbed.errors import UserError, unknown

#: An outcome with more values is a number.
MAX_CLASSES = 9


def rebate(base: str = "xor_3", replicate: int = 1, data_dir: str | None = None) -> Dataset:
    """One table of the benchmark.

    Parameters
    ----------
    base : str, default "xor_3"
        The problem's name, or any part of it that no other problem's has.
    replicate : {1, 2, 3}, default 1
    data_dir : str, optional
        The mirror of the public data sets.
    """
    manifest = read_manifest("rebate")
    known = problems(manifest)
    matches = [name for name in known if str(base).lower() in name.lower()]
    if not matches:
        raise unknown("dataset.base", base, known)
    if len(matches) > 1:
        raise UserError(f"dataset.base={base} fits several problems. Name one of {matches}.")
    files = known[matches[0]]
    if type(replicate) is not int or not 1 <= replicate <= len(files):
        raise UserError(f"dataset.replicate is from 1 to {len(files)} here, not {replicate!r}.")
    [path] = verified_files(replace(manifest, parts=[[files[replicate - 1]]]), data_dir)
    X = pd.read_csv(path, sep="\t").astype(float)
    y = X.pop("Class").to_numpy()
    roles = Roles([name for name in X.columns if not name.startswith("N")])
    if (count := len(set(y))) > MAX_CLASSES:
        return Dataset(X, y, "regression", roles=roles, target="Class")
    task = "binary" if count == 2 else "multiclass"
    return Dataset(X, y.astype(int), task, roles=roles, target="Class")


def problems(manifest: Manifest) -> dict[str, list[File]]:
    """Each problem's name, with the files of its replicates."""
    found: dict[str, list[File]] = {}
    for [file] in manifest.parts:
        found.setdefault(file.name.rpartition("_")[0], []).append(file)
    return found
