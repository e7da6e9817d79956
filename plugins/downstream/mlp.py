"""A network of one hidden layer."""

from typing import Any, ClassVar

from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchbed.plugins.downstream._tuned import Tuned
from benchbed.plugins.methods.base.problem import Problem


class Perceptron(Tuned):
    _handles: ClassVar = {"weights", "adjust"}
    _max_rows: ClassVar = 50_000

    def _candidates(self, problem: Problem) -> list[Any]:
        kind = MLPClassifier if problem.n_classes else MLPRegressor
        return [
            kind(
                hidden_layer_sizes=[64],
                alpha=decay,
                learning_rate_init=0.01,
                random_state=problem.seed,
            )
            for decay in (3.0, 0.3, 0.01)
        ]
