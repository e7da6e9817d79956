"""The ReBATE benchmark (Urbanowicz et al., 2018): simulated genotypes with a known truth."""

from dataclasses import replace
from itertools import groupby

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
    true = [name for name in X.columns if not name.startswith("N")]
    roles = Roles(true, interactions=_interactions(true))
    if (count := len(set(y))) > MAX_CLASSES:
        return Dataset(X, y, "regression", roles=roles, target="Class")
    task = "binary" if count == 2 else "multiclass"
    return Dataset(X, y.astype(int), task, roles=roles, target="Class")


def _interactions(true: list[str]) -> list[list[str]] | None:
    """M0P1 is a locus of the epistatic model M0. A multiplexer's bits have no such names."""
    if not all(name.startswith("M") for name in true):
        return None
    models = (list(loci) for _, loci in groupby(sorted(true), lambda name: name.partition("P")[0]))
    return [loci for loci in models if len(loci) > 1]


def problems(manifest: Manifest) -> dict[str, list[File]]:
    """Each problem's name, with the files of its replicates."""
    found: dict[str, list[File]] = {}
    for [file] in manifest.parts:
        found.setdefault(file.name.rpartition("_")[0], []).append(file)
    return found
