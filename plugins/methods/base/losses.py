"""The engine's loss for each task."""

from benchbed.nn.losses import Cox, CrossEntropy, Loss, SquaredError
from benchbed.plugins.methods.base.problem import Problem
from benchbed.tasks import SURVIVAL


def loss_for(problem: Problem) -> Loss:
    if problem.task == SURVIVAL:
        return Cox()
    return CrossEntropy(problem.n_classes) if problem.task.has_classes else SquaredError()
