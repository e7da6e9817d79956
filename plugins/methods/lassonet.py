"""LassoNet (Lemhadri and colleagues), through the `lassonet` package."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from benchbed.model import steps as s
from benchbed.plugins.methods.base.constraints import (
    COUNT,
    POSITIVE,
    Interval,
    ListOf,
    StrOptions,
    at_least,
)
from benchbed.plugins.methods.base.estimator import Predictor, Selector
from benchbed.plugins.methods.base.margins import drop_single_output
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import (
    NeedsRivalsExtra,
    best_column,
    isolated_torch,
    relu_network,
)
from benchbed.tasks import BINARY


@dataclass(kw_only=True, eq=False, repr=False)
class LassoNet(NeedsRivalsExtra, Selector, Predictor):
    """The package's cross-validated model, at `lambda_`.

    Its plain `fit` would leave the last model of the path, which uses no feature.

    Parameters
    ----------
    hidden : width of the hidden layer, or a list of widths.
    cv : number of inner folds.
    lambda_start, path_multiplier, M : as in the package.
    epochs : most epochs of the dense fit. Each later lambda gets a tenth of them.
    """

    hidden: int | list[int] = 100
    cv: int = 5
    lambda_start: float | str = "auto"
    path_multiplier: float = 1.02
    M: float = 10.0
    epochs: int = 1000

    _package = "lassonet"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Selector._parameter_constraints,
        "hidden": [COUNT, ListOf(COUNT)],
        "cv": [at_least(2)],
        "lambda_start": [StrOptions({"auto"}), POSITIVE],
        "path_multiplier": [Interval(Real, 1, None, closed="neither")],
        "M": [POSITIVE],
        "epochs": [at_least(10)],
    }

    def _solve(self, problem: Problem) -> None:
        self.check_installed()
        from lassonet import LassoNetClassifierCV, LassoNetRegressorCV

        kind, y = LassoNetRegressorCV, problem.y
        if problem.task.has_classes:
            # The package sizes its output by the largest code that a fold holds, so that code
            # goes to the commonest class.
            self._output_of_code = np.argsort(np.argsort(np.bincount(y), kind="stable"))
            kind, y = LassoNetClassifierCV, self._output_of_code[y]
        columns = [
            np.flatnonzero(problem.feature_of == k).tolist() for k in range(problem.n_features)
        ]
        search = kind(
            cv=problem.folds(self.cv),
            hidden_dims=tuple(np.ravel(self.hidden).tolist()),
            lambda_start=self.lambda_start,
            path_multiplier=self.path_multiplier,
            M=self.M,
            n_iters=(self.epochs, self.epochs // 10),
            groups=columns if problem.n_features < problem.X.shape[1] else None,
            device="cpu",
            verbose=0,
            random_state=problem.seed,
        )
        with isolated_torch(problem.seed):
            search.fit(problem.X, y)
        self._network, self.lambda_ = search.model.eval(), float(search.best_lambda_)
        # The final path stops at `lambda_`; those of the folds go on until every column has left.
        lifetimes = [
            np.max([step.lambda_ * step.selected.numpy() for step in path], axis=0)
            for path in search.raw_paths_
        ]
        # Columns that leave at one lambda are ordered by their weight in the tuned model.
        weights = np.linalg.norm(self._network.skip.weight.detach().numpy(), axis=0)
        scores = np.mean(lifetimes, axis=0) * (1 + 1e-6 * weights.astype(float))
        self._answer(
            best_column(problem, search.best_selected_.numpy()),
            best_column(problem, scores),
        )

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        import torch

        with isolated_torch(0), torch.no_grad():
            outputs = self._network.double()(torch.tensor(X)).numpy()
        if not self.task_.has_classes:
            return drop_single_output(outputs)
        logits = outputs[:, self._output_of_code]
        return logits[:, 1] - logits[:, 0] if self.task_ == BINARY else logits

    def _output_steps(self) -> list[s.Step]:
        skip = s.Linear(self._network.skip.weight.detach().numpy().T)
        both = s.Sum([[skip], relu_network(self._network.layers)])
        if not self.task_.has_classes:
            return [both]
        by_code = np.eye(len(self.classes_))[:, self._output_of_code]
        return [both, s.Linear(np.diff(by_code) if self.task_ == BINARY else by_code)]
