"""The scikit-learn models inside our methods, as steps, which outlast scikit-learn's versions.

This is the only file that reads the private attributes of boosting and of nearest neighbours.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, neighbors, neural_network
from sklearn.base import is_classifier

from benchbed.model import steps as s

_Tree = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def expected_steps(model: Any) -> list[s.Step]:
    """What `predict_proba` gives, or a regressor's `predict` as (rows, outputs)."""
    match model:
        case (
            ensemble.RandomForestClassifier()
            | ensemble.RandomForestRegressor()
            | ensemble.ExtraTreesRegressor()
        ):
            return forest_steps(model.estimators_)
        case neighbors.KNeighborsClassifier() | neighbors.KNeighborsRegressor():
            y = np.eye(len(model.classes_))[model._y] if is_classifier(model) else model._y[:, None]
            return [s.Nearest(model._fit_X, y, model.n_neighbors)]
    return decision_steps(model) + s.probabilities(
        len(model.classes_) if is_classifier(model) else 0
    )


def forest_steps(estimators: Sequence[Any]) -> list[s.Step]:
    """The mean of decision trees."""
    trees = [_forest_tree(each.tree_) for each in estimators]
    return [s.Apply("round_to_float32"), _trees(trees), s.Scale(1 / len(trees))]


def decision_steps(model: Any) -> list[s.Step]:
    """A classifier's logits, one for two classes, or a regressor's value."""
    match model:
        case linear_model.LogisticRegression() | linear_model.Ridge():
            return [s.Linear(np.atleast_2d(model.coef_).T, model.intercept_)]
        case neural_network.MLPClassifier() | neural_network.MLPRegressor():
            return s.network(model.coefs_, model.intercepts_, model.activation)
        case ensemble.HistGradientBoostingClassifier() | ensemble.HistGradientBoostingRegressor():
            outputs = np.eye(model.n_trees_per_iteration_)
            trees = [
                _boosted_tree(tree.nodes, output)
                for iteration in model._predictors
                for tree, output in zip(iteration, outputs, strict=True)
            ]
            return [_trees(trees), s.Scale(1.0, model._baseline_prediction)]
    raise NotImplementedError(f"{type(model).__name__} cannot be written as steps")


def libsvm_steps(model: Any) -> list[s.Step]:
    """From the kernel at the support vectors to `decision_function`, or to an SVR's value."""
    if len(getattr(model, "classes_", ())) <= 2:
        return [s.Linear(model.dual_coef_.T, model.intercept_)]
    return [s.Votes(model.n_support_, model.dual_coef_, model.intercept_)]


def _forest_tree(tree: Any) -> _Tree:
    children = np.column_stack([tree.children_left, tree.children_right])
    return tree.feature, tree.threshold, children, tree.value.reshape(tree.node_count, -1)


def _boosted_tree(nodes: np.ndarray, output: np.ndarray) -> _Tree:
    children = np.column_stack([nodes["left"], nodes["right"]])
    return nodes["feature_idx"], nodes["num_threshold"], children, np.outer(nodes["value"], output)


def _trees(trees: Sequence[_Tree]) -> s.Trees:
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    column, threshold, children, values = map(np.concatenate, zip(*trees, strict=True))
    children = np.where(children > 0, children + np.repeat(roots, sizes)[:, None], 0)
    return s.Trees(roots, column, threshold, children, values * (children[:, :1] == 0))
