import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge as PlainKernelRidge

from benchbed.design import Design
from benchbed.plugins.methods.base.problem import Problem
from benchbed.plugins.methods.base.targets import Target
from benchbed.plugins.methods.panel import model as panel_model
from benchbed.plugins.methods.panel import search as panel
from benchbed.plugins.methods.panel.model import KernelRidge
from benchbed.plugins.methods.panel.search import Panel
from benchbed.tasks import BINARY, MULTICLASS, REGRESSION


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    for name in ("SEARCH_TREES", "RANKING_TREES", "FINAL_TREES"):
        monkeypatch.setattr(panel, name, 10)


def normal(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


def choose(X, y, task=REGRESSION, leads=(), feature_of=None, groups=None):
    feature_of = np.arange(X.shape[1]) if feature_of is None else np.array(feature_of)
    problem = Problem(X, y, task, feature_of, Design(groups), 1.0, 0)
    return Panel(problem, leads, np.zeros(problem.n_features))


@pytest.mark.parametrize("seed", range(2))
def test_it_keeps_what_predicts_and_reads_nothing_else(seed):
    X, new = normal(150, 20, seed), normal(200, 20, 99)
    found = choose(X, X[:, 3] + np.abs(X[:, 11]) + 0.1 * normal(150, 1, 50)[:, 0])
    assert sorted(found.features) == [3, 11]
    assert np.flatnonzero(found.scores > 1).tolist() == [3, 11]
    assert len(set(found.scores)) == 20
    [predicted] = found.part.predict(new)
    assert np.corrcoef(predicted, new[:, 3] + np.abs(new[:, 11]))[0, 1] > 0.95
    blind = np.where(np.isin(np.arange(20), found.features), new, np.nan)
    assert np.array_equal(found.part.predict(blind)[0], predicted)


def test_it_keeps_many_weak_features_that_no_finding_names():
    X = normal(200, 9)
    assert len(choose(X, X.sum(axis=1) / 3).features) == 9


def test_leads_bring_in_an_interaction_that_elimination_loses():
    X = normal(120, 400)
    y = (X[:, 7] * X[:, 300] > 0).astype(int)
    assert choose(X, y, BINARY, leads=[7, 300]).features == [7, 300]


@pytest.mark.parametrize("seed", range(2))
def test_leads_that_fit_by_luck_are_not_believed(seed):
    X, y = normal(40, 500, seed), normal(40, 1, 50)[:, 0]
    lucky = np.argsort(-np.abs(y @ X))[:3].tolist()
    problem = Problem(X, y, REGRESSION, np.arange(500), Design(), 1.0, 0)
    mean, *others = panel._Search(problem, Target.of(problem)).candidates(np.array(lucky))
    assert min(each.loss for each in others if each.of_leads) > mean.loss


def test_columns_that_only_identify_a_group_get_no_credit():
    groups = np.arange(90) // 3
    table = normal(30, 3)[groups]

    def least_relative_loss(labels):
        problem = Problem(
            table[:, 1:], table[:, 0], REGRESSION, np.arange(2), Design(labels), 1.0, 0
        )
        mean, *others = panel._Search(problem, Target.of(problem)).candidates(np.array([]))
        return min(each.loss for each in others) / mean.loss

    assert least_relative_loss(None) < 0.3
    assert least_relative_loss(groups) > 0.7


def test_a_text_column_is_one_feature_and_a_class_may_have_one_row():
    level = np.arange(90) % 3
    X, y = np.column_stack([np.eye(3)[level], normal(90, 3), np.zeros(90)]), level.copy()
    y[0] = 3
    found = choose(X, y, MULTICLASS, feature_of=[0, 0, 0, 1, 2, 3, 4])
    assert found.features == [0]
    probabilities = found.part.predict(X)
    assert probabilities.sum(axis=0) == pytest.approx(1)
    assert np.array_equal(probabilities.argmax(axis=0), level)


def test_constant_columns_give_an_empty_panel_that_predicts_the_shares_of_the_classes():
    found = choose(np.zeros((4, 3)), np.array([0, 1, 1, 1]), BINARY)
    assert found.features == []
    assert found.part.predict(np.ones((1, 3))).tolist() == [[0.25], [0.75]]


def test_a_long_table_is_searched_and_solved_on_samples(monkeypatch):
    monkeypatch.setattr(panel, "MAX_SEARCH_ROWS", 60)
    monkeypatch.setattr(panel_model, "MAX_KERNEL_ROWS", 100)
    X = normal(2500, 4)
    found = choose(X, X[:, 2])
    assert found.features == [2]
    assert len(found.part.model.machine.rows) == 100
    assert found.part.predict(X)[0] == pytest.approx(X[:, 2], abs=0.5)


def test_kernel_ridge_is_scikit_learns_and_its_importances_are_a_derivative():
    X, targets = np.clip(normal(30, 3), -3, 3), normal(30, 2, 1)
    centred = targets - targets.mean(axis=0)
    machine = KernelRidge(X, Target(targets, None), 0.6, [0.3])
    plain = PlainKernelRidge(0.3, kernel="rbf", gamma=0.2).fit(X, centred)
    assert machine.predict(X / 2)[0] == pytest.approx(plain.predict(X / 2) + targets.mean(axis=0))

    def objective(table):
        return np.sum(centred * KernelRidge(table, Target(targets, None), 0.6, [0.3]).weights[0])

    rises = np.array([objective(X * (1 - 1e-6 * unit)) - objective(X) for unit in np.eye(3)])
    assert machine.importances() == pytest.approx(rises / (4 * 0.2 * 1e-6), rel=1e-3)
