"""Block HSIC Lasso (Yamada and colleagues, 2014; Climente-González and colleagues, 2019)."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path

from benchbed.plugins.methods.base.constraints import COUNT, at_least
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.size_choice import RankedSelector

#: The kernels of all features hold at most this many numbers. Past it, fewer blocks are drawn.
MAX_NUMBERS = 30_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class HSICLasso(RankedSelector):
    """A non-negative lasso of the target's kernel matrix on those of the features.

    Numbers have a Gaussian kernel; classes and text have the delta kernel. The kernel of adjusted
    features is regressed out of the target's first.

    Parameters
    ----------
    block_size : int, default 20
        The authors' `B`. Kernels are formed within blocks of this many rows.
    n_permutations : int, default 3
        The authors' `M`: how often the rows are dealt into blocks.
    max_size : int, default 100
        The steps of the path. The other features follow by how nearly they enter.
    cv : int, default 5
    rule : {"one_se", "lowest"}, default "one_se"
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        1 / the place in the order of entering the path, or 0 for a constant.
    """

    block_size: int = 20
    n_permutations: int = 3

    _handles: ClassVar = {"adjust"}
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **RankedSelector._parameter_constraints,
        "block_size": [at_least(3)],
        "n_permutations": [COUNT],
    }

    def _blocks(self, problem: Problem) -> np.ndarray:
        """Rows, of shape (blocks, `block_size`). A deal leaves out the rows that fill no block."""
        rng, n_rows = np.random.default_rng(problem.seed), len(problem.y)
        size = min(self.block_size, n_rows)
        deals = [rng.permutation(n_rows)[n_rows % size :] for _ in range(self.n_permutations)]
        most = max(1, MAX_NUMBERS // (problem.n_features * size**2))
        return np.reshape(deals, (-1, size))[:most]

    def _rank(self, problem: Problem) -> np.ndarray:
        blocks = self._blocks(problem)
        features = np.split(problem.X, np.flatnonzero(np.diff(problem.feature_of)) + 1, axis=1)
        kernels = np.array([_feature_kernel(columns, blocks) for columns in features])
        target = _kernel(problem.y[:, None], blocks, delta=problem.task.has_classes)
        if problem.adjusted.any():
            covariates = _kernel(problem.X[:, problem.adjusted[problem.feature_of]], blocks)
            target = target - covariates * (covariates @ target) / (covariates @ covariates or 1)
            kernels[problem.adjusted] = 0
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            # It drops a copy of an active feature, and warns of that. Its tolerances are absolute
            # and for a mean over rows, hence the scale.
            path = lars_path(
                kernels.T,
                target * len(target),
                max_iter=self.max_size,
                method="lasso",
                positive=True,
                copy_X=True,
            )[2]
        entry = np.where(path.any(axis=1), (path > 0).argmax(axis=1), path.shape[1])
        pull = kernels @ (target - path[:, -1] @ kernels / len(target))
        places = np.lexsort((-pull, entry)).argsort() + 1
        return np.asarray(kernels.any(axis=1) / places)


def _feature_kernel(columns: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    is_text = columns.shape[1] > 1 and all(len(np.unique(each)) <= 2 for each in columns.T)
    return _kernel(columns, blocks, delta=is_text)


def _kernel(values: np.ndarray, blocks: np.ndarray, delta: bool = False) -> np.ndarray:
    """Each block's matrix, centred and of norm 1, in one vector. `values` is (rows, columns)."""
    distances = sum(
        np.square(column[blocks][:, :, None] - column[blocks][:, None]) for column in values.T
    )
    if delta:
        matrices = (distances == 0) / np.sum(distances == 0, axis=2, keepdims=True)
    else:
        matrices = np.exp(-distances / (2 * values.shape[1]))
    for axis in 1, 2:
        matrices -= matrices.mean(axis=axis, keepdims=True)
    norms = np.linalg.norm(matrices, axis=(1, 2), keepdims=True)
    return np.ravel(matrices / np.where(norms > 1e-9, norms * np.sqrt(len(blocks)), np.inf))
