"""The data sets that come with scikit-learn, and so need no download."""

from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

from benchbed.data.dataset import Dataset


def wdbc() -> Dataset:
    """Wisconsin Diagnostic Breast Cancer (Wolberg, Mangasarian and Street; CC BY 4.0)."""
    bunch = load_breast_cancer(as_frame=True)
    return Dataset(bunch.data, bunch.target_names[bunch.target], "binary", target="diagnosis")


def wine() -> Dataset:
    """Wines of three cultivars (Forina and others, given by Aeberhard; CC BY 4.0)."""
    bunch = load_wine(as_frame=True)
    return Dataset(bunch.data, bunch.target_names[bunch.target], "multiclass", target="cultivar")


def progression() -> Dataset:
    """Diabetes a year after ten measurements (Efron, Hastie, Johnstone and Tibshirani, 2004)."""
    bunch = load_diabetes(as_frame=True, scaled=False)
    return Dataset(bunch.data, bunch.target.to_numpy(), "regression", target="progression")
