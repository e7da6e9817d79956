"""The engine's loss for each task."""

from benchbed.nn.losses import CrossEntropy, Loss, SquaredError
from benchbed.plugins.methods.base.problem import Problem


def loss_for(problem: Problem) -> Loss:
    return CrossEntropy(problem.n_classes) if problem.task.has_classes else SquaredError()
