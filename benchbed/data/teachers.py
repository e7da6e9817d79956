"""Outcomes whose shape nobody chose: a model of a table's real target (plasmode simulation)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

#: The true columns are drawn from this many times as many of the best predictors.
POOL = 3
#: The most rows on which columns are ranked, and on which a teacher is fitted.
RANKING_ROWS, TEACHING_ROWS = 2000, 20_000
#: Residuals are shuffled within this many strata of the fitted value.
STRATA = 10
#: Inputs are cut at this many standard deviations.
CLIP = 5.0


def _boosting(classes: bool, n_rows: int, seed: int) -> Any:
    kind = (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier)
    leaf = int(np.clip(n_rows // 10, 2, 20))
    return kind[classes](
        max_depth=4, max_iter=60, min_samples_leaf=leaf, early_stopping=False, random_state=seed
    )


def _forest(classes: bool, n_rows: int, seed: int) -> Any:
    kind = (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier)[classes]
    leaf = int(np.clip(n_rows // 10, 2, max(10, n_rows // 200)))
    return kind(50, min_samples_leaf=leaf, max_features=0.5, random_state=seed)


def _network(classes: bool, n_rows: int, seed: int) -> Any:
    kind = (MLPRegressor, MLPClassifier)[classes]
    return kind(
        hidden_layer_sizes=(16,),
        activation="tanh",
        solver="lbfgs",
        alpha=1.0,
        max_iter=150,
        random_state=seed,
    )


def _kernel(classes: bool, n_rows: int, seed: int) -> Any:
    head = LogisticRegression(C=10, max_iter=300) if classes else Ridge(0.3)
    return make_pipeline(Nystroem(n_components=min(n_rows, 150), random_state=seed), head)


TEACHERS: dict[str, Callable[[bool, int, int], Any]] = {
    "boosting": _boosting,
    "forest": _forest,
    "network": _network,
    "kernel": _kernel,
}


@dataclass(frozen=True, eq=False)
class Teacher:
    """A model of the target on a few columns."""

    target: np.ndarray
    #: (rows, classes) probabilities, or (rows, 1) numbers.
    fitted: np.ndarray
    #: For each column, the share of the outcome's variance that shuffling it loses.
    shares: np.ndarray

    @classmethod
    def fit(
        cls, kind: str, columns: list[np.ndarray], target: np.ndarray, rng: np.random.Generator
    ) -> "Teacher":
        """Each of `columns` is (rows, any), standardised. A `target` of integers holds classes."""
        classes = _has_classes(target)
        rows = rng.permutation(len(target))[:TEACHING_ROWS]
        model = TEACHERS[kind](classes, len(rows), int(rng.integers(2**31)))

        def predict(parts: list[np.ndarray]) -> np.ndarray:
            X = np.hstack(parts).clip(-CLIP, CLIP)
            return np.asarray(model.predict_proba(X) if classes else model.predict(X)[:, None])

        with warnings.catch_warnings():
            # Any function of these columns is a valid truth, converged or not.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(np.hstack(columns)[rows].clip(-CLIP, CLIP), target[rows])
        fitted = predict(columns)
        losses = [
            np.square(predict([*columns[:j], rng.permutation(x), *columns[j + 1 :]]) - fitted).sum()
            for j, x in enumerate(columns)
        ]
        variance = 1 - np.square(fitted.mean(axis=0)).sum() if classes else target.var()
        return cls(target, fitted, np.array(losses) / (2 * len(target) * variance))

    def outcome(self, rng: np.random.Generator) -> np.ndarray:
        """Classes drawn from its probabilities, or its fit plus the residual of a like row."""
        n_rows = len(self.target)
        if _has_classes(self.target):
            return np.asarray((self.fitted.cumsum(axis=1)[:, :-1] < rng.random((n_rows, 1))).sum(1))
        mean = self.fitted[:, 0]
        residuals = self.target - mean
        # Rows of one fitted value share a stratum, so the noise depends on nothing else.
        strata = np.searchsorted(np.quantile(mean, np.arange(1, STRATA) / STRATA), mean)
        residuals[np.argsort(strata, kind="stable")] = residuals[
            np.lexsort((rng.random(n_rows), strata))
        ]
        return np.asarray(mean + residuals)

    def signal(self) -> np.ndarray:
        """Its fit as one number a row: for classes, the first principal axis of the log odds."""
        if not _has_classes(self.target):
            return self.fitted[:, 0]
        logs = np.log(self.fitted + 0.01)
        logs -= logs.mean(axis=0)
        axis = np.linalg.eigh(logs.T @ logs)[1][:, -1]
        return np.asarray(logs @ (axis * np.sign(axis[-1] or 1)))


def best_first(
    values: np.ndarray, target: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """All columns: first the `POOL` x `count` that a forest relies on most, in a random order."""
    rows = rng.permutation(len(target))[:RANKING_ROWS]
    kind = (ensemble.ExtraTreesRegressor, ensemble.ExtraTreesClassifier)[_has_classes(target)]
    forest = kind(60, min_samples_leaf=3, max_features="sqrt", random_state=rng.integers(2**31))
    ranked = np.argsort(-forest.fit(values[rows], target[rows]).feature_importances_, kind="stable")
    rng.shuffle(ranked[: POOL * count])
    return ranked


def _has_classes(target: np.ndarray) -> bool:
    return target.dtype.kind in "iu"
