"""The arithmetic that a saved model is made of. Each step maps (rows, n) to (rows, m).

The names of the classes, their fields and `FUNCTIONS` are the file format. Add to them, with a
new `saving.FORMAT`, and never change what one means. `Take`, `Linear` and `Spline` also
read a sparse table.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import expit, log_expit, softmax

from benchbed import sparsity
from benchbed.scaling import Standardiser

FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": expit,
    "log_sigmoid": log_expit,
    "softmax": lambda z: softmax(z, axis=1),
    "log": np.log,
    "exp": np.exp,
    "cos": np.cos,
    "log_tails": lambda z: np.clip(z, -1, 1) + np.sign(z) * np.log(np.maximum(np.abs(z), 1)),
    "square": np.square,
    "round_to_float32": lambda z: z.astype(np.float32).astype(np.float64),
}


class Step(ABC):
    @abstractmethod
    def __call__(self, X: np.ndarray) -> np.ndarray: ...


def run(steps: Sequence[Step], X: np.ndarray) -> np.ndarray:
    for step in steps:
        X = step(X)
    return X


@dataclass(frozen=True, eq=False)
class Take(Step):
    columns: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return sparsity.take(X, self.columns)


@dataclass(frozen=True, eq=False)
class Standardise(Standardiser, Step):
    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self.transform(X)


@dataclass(frozen=True, eq=False)
class Scale(Step):
    factor: np.ndarray | float
    offset: np.ndarray | float = 0.0

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return X * self.factor + self.offset


@dataclass(frozen=True, eq=False)
class Linear(Step):
    #: (n, m)
    weights: np.ndarray
    offsets: np.ndarray | float = 0.0

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(X @ self.weights + self.offsets)


@dataclass(frozen=True, eq=False)
class Apply(Step):
    #: A key of `FUNCTIONS`.
    function: str

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return FUNCTIONS[self.function](X)


@dataclass(frozen=True, eq=False)
class Clip(Step):
    low: float
    high: float = np.inf

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return X.clip(self.low, self.high)


@dataclass(frozen=True, eq=False)
class Kernel(Step):
    """exp(-gamma |x - centre|^2) for each of `centres` (m, n)."""

    centres: np.ndarray
    gamma: float

    def __call__(self, X: np.ndarray) -> np.ndarray:
        squares = np.square(X).sum(axis=1)[:, None] + np.square(self.centres).sum(axis=1)
        return np.asarray(np.exp(-self.gamma * np.maximum(squares - 2 * X @ self.centres.T, 0)))


@dataclass(frozen=True, eq=False)
class Votes(Step):
    """From the kernel at support vectors to each class's wins over the others, as in LIBSVM."""

    #: How many of the support vectors, in order, belong to each class.
    counts: np.ndarray
    #: (classes - 1, support vectors): a vector's weight against each other class.
    weights: np.ndarray
    #: One for each pair of classes.
    offsets: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        owners = np.repeat(np.eye(len(self.counts)), self.counts, axis=0)
        by_class = np.split(self.offsets, np.arange(len(self.counts) - 1, 1, -1).cumsum())
        wins, margins = np.zeros((2, len(X), len(self.counts)))
        for k, offsets in enumerate(by_class):
            weights = owners[:, k + 1 :] * self.weights[k, :, None]
            against_later = X @ (weights + owners[:, [k]] * self.weights[k:].T) + offsets
            wins[:, k] += (against_later >= 0).sum(axis=1)
            wins[:, k + 1 :] += against_later < 0
            margins[:, k] += against_later.sum(axis=1)
            margins[:, k + 1 :] -= against_later
        return np.asarray(wins + margins / (3 * (np.abs(margins) + 1)))


@dataclass(frozen=True, eq=False)
class Spline(Step):
    """Curves of one column, flat beyond the `knots`. Of degree 1, they join the coefficients."""

    column: int
    knots: np.ndarray
    degree: int
    #: (knots + degree - 1, m)
    coefficients: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        curves = BSpline(np.pad(self.knots, self.degree, "edge"), self.coefficients, self.degree)
        return np.asarray(
            curves(sparsity.column(X, self.column).clip(self.knots[0], self.knots[-1]))
        )


@dataclass(frozen=True, eq=False)
class Trees(Step):
    """The sum of the leaves that a row reaches from each root. The other arrays are by node."""

    roots: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    #: (nodes, 2): the later nodes for a value up to the threshold and above it; 0 at a leaf.
    children: np.ndarray
    #: (nodes, m)
    values: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        nodes = np.tile(self.roots, len(X))
        moving = np.arange(len(nodes))
        while len(moving := moving[self.children[nodes[moving], 0] > 0]):
            at = nodes[moving]
            above = X[moving // len(self.roots), self.column[at]] > self.threshold[at]
            nodes[moving] = self.children[at, above.astype(int)]
            if (nodes[moving] <= at).any():
                raise ValueError("a tree has a cycle")
        return np.asarray(self.values[nodes].reshape(len(X), len(self.roots), -1).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Nearest(Step):
    """The mean of `values` (points, m) at the `count` nearest `points` (points, n)."""

    points: np.ndarray
    values: np.ndarray
    count: int

    def __call__(self, X: np.ndarray) -> np.ndarray:
        from sklearn.neighbors import KNeighborsRegressor

        return np.asarray(KNeighborsRegressor(self.count).fit(self.points, self.values).predict(X))


@dataclass(frozen=True, eq=False)
class Sum(Step):
    branches: Sequence[Sequence[Step]]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(sum(run(branch, X) for branch in self.branches))


@dataclass(frozen=True, eq=False)
class Join(Step):
    """The branches' columns, side by side."""

    branches: Sequence[Sequence[Step]]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([run(branch, X) for branch in self.branches])


def constant(values: np.ndarray) -> list[Step]:
    return [Take(np.arange(0)), Linear(np.zeros((0, len(values))), values)]


def network(
    weights: Sequence[np.ndarray], biases: Sequence[np.ndarray], activation: str = "tanh"
) -> list[Step]:
    """Layers of (units in, units out), the last linear. It reads only inputs that have a weight."""
    used = np.flatnonzero(weights[0].any(axis=1))
    steps: list[Step] = [Take(used), Linear(weights[0][used], biases[0])]
    for layer in zip(weights[1:], biases[1:], strict=True):
        steps += [Apply(activation), Linear(*layer)]
    return steps


def probabilities(n_classes: int) -> list[Step]:
    """From a logit for each class, or for the second of two. With no classes, values stay."""
    if n_classes == 2:
        return [Scale(np.array([-1.0, 1.0])), Apply("sigmoid")]
    return [Apply("softmax")] if n_classes else []


def logits(n_classes: int, floor: float) -> list[Step]:
    """The reverse of `probabilities`, for which `floor` stands in for 0."""
    if n_classes == 2:
        return [Clip(floor), Apply("log"), Linear(np.array([[-1.0], [1.0]]))]
    return [Clip(floor), Apply("log")] if n_classes else []


def first_columns(steps: Sequence[Step], n_columns: int) -> tuple[np.ndarray, list[Step]]:
    """The columns that `steps` begin by taking, and the steps after that."""
    if steps and isinstance(steps[0], Take):
        return steps[0].columns, list(steps[1:])
    return np.arange(n_columns), list(steps)
