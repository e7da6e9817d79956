"""What predicts from a panel: extra trees, blended with kernel ridge regression.

Both fit a `Target` by least squares. Predictions are (rows, outputs).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.utils import gen_batches

from benchbed.model import steps as s
from benchbed.model.sklearn_steps import expected_steps
from benchbed.plugins.methods.base.targets import Target


class Kernel(NamedTuple):
    #: In units of 1 / (number of columns).
    gamma: float
    ridge: float


KERNELS = tuple(Kernel(*each) for each in product((1 / 32, 1 / 8, 0.5, 2), (0.003, 0.03, 0.3, 3)))
#: What the kernel's class scores may be multiplied by, to become logits.
SHARPNESSES = (2, 3, 4, 6, 8, 12, 16)
#: In standard deviations. A row farther out would be like no other, and get no prediction.
CLIP = 4
#: The kernel's cost is cubic in the rows, so it is fitted on at most this many.
MAX_KERNEL_ROWS = 4000


def fit_trees(X: np.ndarray, target: Target, count: int, seed: int) -> ExtraTreesRegressor:
    is_number = target.values.shape[1] == 1
    trees = ExtraTreesRegressor(
        count,
        max_features=1 / 3 if is_number else "sqrt",
        min_samples_leaf=1 + len(X) // 5000,  # Bounds their memory.
        random_state=seed,
    )
    return trees.fit(X, target.values[:, 0] if is_number else target.values, target.weights)


class KernelRidge:
    """One Gaussian kernel's fit at each of several ridges."""

    def __init__(
        self, X: np.ndarray, target: Target, gamma: float, ridges: Sequence[float]
    ) -> None:
        self.rows, self.gamma = np.clip(X, -CLIP, CLIP), gamma / X.shape[1]
        self.mean = target.mean
        weights = np.ones(len(X)) if target.weights is None else target.weights
        gram, noise = self._kernel(X), np.diag(1 / weights)
        factors = (cho_factor(gram + ridge * noise, check_finite=False) for ridge in ridges)
        self.weights = np.array(
            [cho_solve(f, target.values - self.mean, check_finite=False) for f in factors]
        )

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        # Not scikit-learn's, whose checks of its input cost more than the sum on a small table.
        X = np.clip(X, -CLIP, CLIP)
        distances = (X**2).sum(axis=1)[:, None] - 2 * X @ self.rows.T + (self.rows**2).sum(axis=1)
        return np.exp(-self.gamma * distances)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(ridges, rows, outputs)."""
        parts = [self._kernel(X[rows]) @ self.weights for rows in gen_batches(len(X), 2000)]
        return np.concatenate(parts, axis=1) + self.mean

    def importances(self) -> np.ndarray:
        """How fast the first fit's objective rises as each column is scaled down."""
        X, weights = self.rows, self.weights[0]
        pairs = self._kernel(X) * (weights @ weights.T)
        return np.maximum((X * (pairs @ X)).sum(axis=0) - pairs.sum(axis=1) @ X**2, 0)


@dataclass(frozen=True)
class Recipe:
    """The settings of a `PanelModel`."""

    kernel: Kernel
    #: None for a number.
    sharpness: float | None
    tree_share: float

    @classmethod
    def tune(cls, target: Target, held_out: np.ndarray) -> tuple[Self, np.ndarray]:
        """The best recipe and its loss on each row, from `every_prediction` for held-out rows."""
        trees, machines = held_out[0], held_out[1:]
        best = int(target.losses(machines).sum(axis=1).argmin())
        options = SHARPNESSES if target.values.shape[1] > 1 else (None,)
        sharpness = min(options, key=lambda s: target.losses(_link(machines[best], s)).sum())
        machine = _link(machines[best], sharpness)
        share = target.share_of_second(machine, trees)
        losses = target.losses(share * trees + (1 - share) * machine)
        return cls(KERNELS[best], sharpness, share), losses


def every_prediction(
    trees: ExtraTreesRegressor, X: np.ndarray, target: Target, new: np.ndarray
) -> np.ndarray:
    """(1 + kernels, new rows, outputs): by the fitted trees, then by each of `KERNELS`."""
    gammas, ridges = (list(dict.fromkeys(values)) for values in zip(*KERNELS, strict=True))
    machines = [KernelRidge(X, target, gamma, ridges).predict(new) for gamma in gammas]
    return np.concatenate([trees.predict(new).reshape(1, len(new), -1), *machines])


class PanelModel:
    """Predicts values or risks, or class probabilities."""

    def __init__(
        self, X: np.ndarray, target: Target, recipe: Recipe, n_trees: int, seed: int
    ) -> None:
        self.recipe = recipe
        self.trees = fit_trees(X, target, n_trees, seed)
        rows = np.random.default_rng(seed).permutation(len(X))[:MAX_KERNEL_ROWS]
        gamma, ridge = recipe.kernel
        self.machine = KernelRidge(X[rows], target.rows(rows), gamma, [ridge])

    def predict(self, X: np.ndarray) -> np.ndarray:
        share, machine = self.recipe.tree_share, self.machine.predict(X)[0]
        trees = self.trees.predict(X).reshape(machine.shape)
        return share * trees + (1 - share) * _link(machine, self.recipe.sharpness)

    def steps(self) -> list[s.Step]:
        """`predict`, for a saved model."""
        share, sharpness, fit = self.recipe.tree_share, self.recipe.sharpness, self.machine
        kernel = [
            s.Clip(-CLIP, CLIP),
            s.Kernel(fit.rows, fit.gamma),
            s.Linear(fit.weights[0], fit.mean),
        ]
        link = [] if sharpness is None else [s.Scale(sharpness), s.Apply("softmax")]
        trees = [*expected_steps(self.trees), s.Scale(share)]
        return [s.Sum([trees, [*kernel, *link, s.Scale(1 - share)]])]


def _link(outputs: np.ndarray, sharpness: float | None) -> np.ndarray:
    return outputs if sharpness is None else softmax(sharpness * outputs, axis=1)
