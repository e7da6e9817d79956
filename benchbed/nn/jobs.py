"""What to train and how, and what comes back. Both back ends minimise

mean loss + sum over features k of penalty[k] * norm(k's first-layer weights)
          + ridge / 2 * (sum of the squared weights of the later layers)
          + first_ridge / 2 * (sum of the squared weights of the first layer).
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from benchbed.nn.network import Data, Network
from benchbed.nn.solvers.adam import Adam
from benchbed.nn.solvers.prox import Prox

#: A larger penalty would overflow float32 when squared, and leaves its feature out anyway.
MAX_PENALTY = 1e15


@dataclass(frozen=True, eq=False)
class Job:
    """One network to train."""

    data: Data
    #: `Network.random(...)`, or an earlier result for a warm start.
    start: Network
    solver: Prox | Adam = Prox()  # noqa: RUF009 (it is frozen)
    #: One number, or one per feature. Infinity leaves a feature out.
    penalty: float | np.ndarray = 0.0
    ridge: float = 0.0
    #: Indices of the training rows. Default: all.
    rows: np.ndarray | None = None
    #: For Adam's shuffling.
    seed: int = 0
    #: Like `ridge`, for the first layer.
    first_ridge: float = 0.0
    #: Indices of the rows whose losses are wanted afterwards.
    held_out: np.ndarray | None = None

    def __post_init__(self) -> None:
        # The kernels check no bounds.
        shape = len(self.start.weights[0]), len(self.start.biases[-1])
        if shape != (self.data.X.shape[1], self.data.n_outputs):
            raise ValueError(f"The network's inputs and outputs, {shape}, do not fit the data.")
        rows = self.row_indices()
        if len(rows) == 0 or rows.max() >= len(self.data.X):
            raise ValueError("rows must hold one or more indices into the data, none negative.")
        if self.held_out is not None and self.held_out.astype(np.uint32).max() >= len(self.data.X):
            raise ValueError("held_out must hold indices into the data, none negative.")
        if isinstance(self.solver, Prox) and not 1 <= self.solver.batches <= len(rows):
            raise ValueError("Each batch needs a row.")

    def row_indices(self) -> np.ndarray:
        """A fresh uint32 array."""
        if self.rows is None:
            return np.arange(len(self.data.X), dtype=np.uint32)
        return np.asarray(self.rows).astype(np.uint32, casting="unsafe")

    def penalties(self) -> np.ndarray:
        """One float32 per feature."""
        penalties = np.empty(self.data.n_features, np.float32)
        penalties[:] = np.where(self.penalty < MAX_PENALTY, self.penalty, np.inf)
        return penalties

    def least_progress(self, tolerance: float) -> tuple[float, float]:
        """A round must lower the objective by this share of it, and by this amount."""
        unit = self.data.loss.unit(self.data.y)
        return (tolerance, tolerance**2) if unit is None else (0.0, tolerance * unit)


class Status(StrEnum):
    CONVERGED = "converged"
    #: The solver took every step that it was given, as Adam always does.
    STEP_LIMIT = "step limit"
    #: The network is no result: it is not finite, or far worse than predicting zero.
    DIVERGED = "diverged"


@dataclass(frozen=True, eq=False)
class Fit:
    network: Network
    status: Status
    steps: int
    #: The mean loss on the training rows, without the penalties.
    loss: float
    #: `Data.losses` at the job's `held_out` rows, if it has some and has not diverged.
    held_out_losses: np.ndarray | None = None


def checked_fit(
    job: Job,
    network: Network,
    loss: float,
    steps: int,
    converged: bool,
    outputs: Callable[[Data, Network, np.ndarray], np.ndarray],
) -> Fit:
    """Give a back end's raw answer its status. `outputs` gives a network's at some rows."""
    finite = all(np.isfinite(part).all() for part in network.weights + network.biases)
    if not (finite and loss <= 10 * (1 + job.data.loss.at_zero(job.data.y))):
        return Fit(network, Status.DIVERGED, steps, loss)
    data, rows, losses = job.data, job.held_out, None
    if rows is not None:
        losses = data.loss.per_row(
            outputs(data, network, rows), data.y[rows], data.weights_of(rows)
        )
    return Fit(network, Status.CONVERGED if converged else Status.STEP_LIMIT, steps, loss, losses)
