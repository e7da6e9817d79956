"""What the wrappers of other people's packages share."""

import io
import random
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from benchbed.errors import UnsuitableError, UserError
from benchbed.model import steps as s
from benchbed.plugins.methods.base.problem import Problem


class NeedsRivalsExtra:
    """A method whose package is installed only with the `rivals` extra."""

    _package: ClassVar[str]

    @classmethod
    def check_installed(cls) -> None:
        """Raise `UserError`, with the install command, if the package is missing."""
        if find_spec(cls._package) is None:
            raise UserError(
                f"The package {cls._package} is not installed. "
                'In a clone of benchbed, run: pip install ".[rivals]"'
            )


@contextmanager
def isolated_torch(seed: int) -> Iterator[None]:
    """Seeded, silent and on one thread, leaving PyTorch and `random` as they were found."""
    import torch

    threads, state, unseen = torch.get_num_threads(), random.getstate(), io.StringIO()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), redirect_stdout(unseen), redirect_stderr(unseen):
            torch.default_generator.manual_seed(seed)
            random.seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
        random.setstate(state)


def relu_network(layers: Iterable[Any]) -> list[s.Step]:
    """PyTorch's linear layers among `layers`, with ReLU between them, as a saved model's steps."""
    linear = [layer for layer in layers if hasattr(layer, "weight")]
    weights = [layer.weight.detach().double().numpy().T for layer in linear]
    biases = [np.zeros(1) if each.bias is None else each.bias.detach().numpy() for each in linear]
    return s.network(weights, biases, "relu")


def best_column(problem: Problem, per_column: np.ndarray) -> np.ndarray:
    """Each feature's largest value, so a feature is selected when any of its columns is."""
    starts = np.searchsorted(problem.feature_of, np.arange(problem.n_features))
    return np.maximum.reduceat(per_column, starts)


def times_and_events(problem: Problem) -> np.ndarray:
    """Shape (rows, 2). Times become ranks, which single precision keeps apart."""
    ranks = np.unique(problem.y["time"], return_inverse=True)[1]
    return np.column_stack([ranks, problem.y["event"]]).astype(np.float64)


def require_known_pairs(problem: Problem, row_sets: Iterable[np.ndarray]) -> None:
    """For a package that takes the concordance on each set of rows, and fails without one."""
    for rows in row_sets if problem.task.is_censored else ():
        times, events = problem.y["time"][rows], problem.y["event"][rows]
        if not (times[events] < times.max()).any():
            raise UnsuitableError(
                "There are too few events: in one of its validation folds, no row outlives one."
            )


def warn_of_dependent_rows(problem: Problem) -> None:
    """For a method whose tests take the rows for independent, whatever its folds do."""
    for given, design in (problem.design.groups, "groups"), (problem.design.order, "order in time"):
        if given is not None:
            warnings.warn(
                f"Its tests take no account of the rows' {design}, so it may select more "
                "by chance than it promises.",
                stacklevel=2,
            )
