"""What the wrappers of other people's packages share."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from benchbed.errors import UserError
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
    """Seeded, silent and on one thread, leaving PyTorch as it was found."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), redirect_stdout(io.StringIO()):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def relu_network(layers: Iterable[Any]) -> list[s.Step]:
    """PyTorch's linear layers among `layers`, with ReLU between them, as a saved model's steps."""
    linear = [layer for layer in layers if hasattr(layer, "weight")]
    weights = [layer.weight.detach().numpy().T for layer in linear]
    biases = [np.zeros(1) if each.bias is None else each.bias.detach().numpy() for each in linear]
    return s.network(weights, biases, "relu")


def best_column(problem: Problem, per_column: np.ndarray) -> np.ndarray:
    """Each feature's largest value, so a feature is selected when any of its columns is."""
    starts = np.searchsorted(problem.feature_of, np.arange(problem.n_features))
    return np.maximum.reduceat(per_column, starts)


def warn_of_dependent_rows(problem: Problem) -> None:
    """For a method whose tests take the rows for independent, whatever its folds do."""
    for given, design in (problem.groups, "groups"), (problem.order, "order in time"):
        if given is not None:
            warnings.warn(
                f"Its tests take no account of the rows' {design}, so it may select more "
                "by chance than it promises.",
                stacklevel=2,
            )
