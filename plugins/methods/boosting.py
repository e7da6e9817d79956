"""Gradient boosting by `lightgbm`, ranked by TreeSHAP (Lundberg and colleagues, 2020)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from benchbed import progress
from benchbed.design import at_rows
from benchbed.model import steps as s
from benchbed.model_selection import Split
from benchbed.plugins.methods.base.constraints import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    SHARE,
    at_least,
)
from benchbed.plugins.methods.base.estimator import Predictor
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.rivals import NeedsRivalsExtra
from benchbed.plugins.methods.base.size_choice import RankedSelector, columns_with, or_constant

#: A fold stops after this many rounds without a lower validation loss.
PATIENCE = 20
#: TreeSHAP explains at most this many rows.
SHAP_ROWS = 1000
#: LightGBM's own least rows in a leaf. A small table takes a tenth of its rows.
LEAF_ROWS = 20
#: Such leaves cannot hold a rare flag alone, so small trees with small leaves are tried too.
SMALL_TREES = {"min_data_in_leaf": 3, "num_leaves": 8}


@dataclass(kw_only=True, eq=False, repr=False)
class Boosting(NeedsRivalsExtra, RankedSelector, Predictor):
    """Ranks by mean absolute SHAP value, and predicts by boosting on the features that it keeps.

    Inner folds choose the number of rounds and of features.

    Parameters
    ----------
    learning_rate : float, default 0.1
    num_leaves : int, default 31
    min_data_in_leaf : int, optional
        By default inner folds choose: 20 (or a tenth of the rows if that is fewer), or 3 in trees
        of at most 8 leaves.
    feature_fraction, bagging_fraction : float, default 1
    lambda_l2 : float, default 0
    max_rounds : int, default 500
    max_size : int, default 100
        The largest size that is tried.
    cv : int, default 3
    rule : {"one_se", "lowest"}, default "one_se"
    task : {"auto", "classification", "regression"}, default "auto"
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    support_ : bool array of shape (columns,)
    feature_importances_ : float array of shape (columns,)
        A text feature's SHAP value is the sum over its levels.
    """

    learning_rate: float = 0.1
    num_leaves: int = 31
    min_data_in_leaf: int | None = None
    feature_fraction: float = 1.0
    bagging_fraction: float = 1.0
    lambda_l2: float = 0.0
    max_rounds: int = 500
    cv: int = 3

    _package = "lightgbm"
    _handles: ClassVar = {"weights", "adjust"}
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **RankedSelector._parameter_constraints,
        "learning_rate": [POSITIVE],
        "num_leaves": [at_least(2)],
        "min_data_in_leaf": [COUNT, None],
        "feature_fraction": [SHARE],
        "bagging_fraction": [SHARE],
        "lambda_l2": [NON_NEGATIVE],
        "max_rounds": [COUNT],
    }

    def _solve(self, problem: Problem) -> None:
        self.check_installed()
        columns = np.arange(problem.X.shape[1])
        with progress.part(0, 0.3):
            of_folds = self._choose_trees(problem, columns)
            of_all = self._refit(problem, columns, of_folds)
        fold_scores = [
            _mean_shap(booster, problem.rows(fold.train))
            for booster, fold in zip(of_folds, problem.folds(self.cv), strict=True)
        ]
        selected = self._choose(problem, _mean_shap(of_all, problem), fold_scores, self._losses)
        self._columns = columns_with(problem, selected)
        self._booster = self._refit(problem, self._columns, self._fit_folds(problem, self._columns))

    def _choose_trees(self, problem: Problem, columns: np.ndarray) -> list[Any]:
        """Set `_trees` to the settings with the lowest validation loss, and return their fits."""
        small = SMALL_TREES | {"num_leaves": min(self.num_leaves, SMALL_TREES["num_leaves"])}
        tried = []
        for trees in progress.steps([{}] if self.min_data_in_leaf else [{}, small]):
            self._trees: dict[str, int] = trees
            tried.append((trees, self._fit_folds(problem, columns)))
        self._trees, boosters = min(tried, key=lambda each: sum(map(_loss, each[1])))
        return boosters

    def _fit_folds(self, problem: Problem, columns: np.ndarray) -> list[Any]:
        folds = problem.folds(self.cv)
        return [self._train(problem, columns, *fold) for fold in progress.steps(folds)]

    def _refit(self, problem: Problem, columns: np.ndarray, of_folds: list[Any]) -> Any:
        """On all rows, with the folds' mean number of rounds."""
        rounds = max(1, round(np.mean([booster.best_iteration for booster in of_folds])))
        return self._train(problem, columns, np.arange(len(problem.y)), None, rounds)

    def _losses(self, problem: Problem, columns: np.ndarray, fold: Split) -> list[float]:
        return [_loss(self._train(problem, columns, *fold))]

    def _train(
        self,
        problem: Problem,
        columns: np.ndarray,
        rows: np.ndarray,
        held: np.ndarray | None,
        rounds: int | None = None,
    ) -> Any:
        import lightgbm

        def dataset(part: np.ndarray) -> Any:
            X = or_constant(problem.X[np.ix_(part, columns)])
            return lightgbm.Dataset(
                X, problem.y[part], weight=at_rows(problem.design.weights, part)
            )

        settings = {
            "objective": str(problem.task),
            "num_class": problem.n_classes if problem.n_classes > 2 else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_data_in_leaf": self.min_data_in_leaf or min(LEAF_ROWS, max(1, len(rows) // 10)),
            "feature_fraction": self.feature_fraction,
            "bagging_fraction": self.bagging_fraction,
            "bagging_freq": 1,
            "lambda_l2": self.lambda_l2,
            "early_stopping_round": 0 if held is None else PATIENCE,
            "use_missing": False,
            "force_col_wise": True,
            "num_threads": 1,
            "seed": problem.seed,
            "verbosity": -1,
            **self._trees,
        }
        validation = None if held is None else [dataset(held)]
        return lightgbm.train(settings, dataset(rows), rounds or self.max_rounds, validation)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        table = or_constant(X[:, self._columns])
        return np.asarray(self._booster.predict(table, raw_score=True, num_threads=1))

    def _output_steps(self) -> list[s.Step]:
        model = self._booster.dump_model()
        outputs = np.eye(model["num_class"])
        roots = []
        nodes: list[Any] = []
        for index, tree in enumerate(model["tree_info"]):
            roots.append(len(nodes))
            # Breadth first, so that a node's children come after it and next to each other.
            queue = [tree["tree_structure"]]
            for node in queue:
                if "leaf_value" in node:
                    value = node["leaf_value"] * outputs[index % len(outputs)]
                    nodes.append((0, 0.0, (0, 0), value))
                else:
                    left = roots[-1] + len(queue)
                    split = node["split_feature"], node["threshold"]
                    nodes.append((*split, (left, left + 1), 0 * outputs[0]))
                    queue += [node["left_child"], node["right_child"]]
        trees = s.Trees(np.array(roots), *map(np.array, zip(*nodes, strict=True)))
        return [s.Take(self._columns), trees]


def _loss(booster: Any) -> float:
    [loss] = booster.best_score["valid_0"].values()
    return float(loss)


def _mean_shap(booster: Any, problem: Problem) -> np.ndarray:
    """By feature, summed over the classes."""
    rows = np.random.default_rng(problem.seed).permutation(len(problem.y))[:SHAP_ROWS]
    values = booster.predict(problem.X[rows], pred_contrib=True, num_threads=1)
    # The last of each class's values is its expected output.
    by_column = values.reshape(len(rows), -1, problem.X.shape[1] + 1)[:, :, :-1]
    starts = np.searchsorted(problem.feature_of, np.arange(problem.n_features))
    sizes = np.abs(np.add.reduceat(by_column, starts, axis=2)).sum(axis=1)
    return np.asarray(np.average(sizes, axis=0, weights=at_rows(problem.design.weights, rows)))
