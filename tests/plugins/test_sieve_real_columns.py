"""`sieve`'s error rate and recall, with outcomes planted on real, strongly correlated columns."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes

from benchbed.data.planting import Planting, plant
from benchbed.methods import Sieve


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("task", "least_recall"), [("regression", 0.8), ("binary", 0.6)])
def test_few_sets_are_false_and_most_true_columns_are_in_one(task, least_recall):
    tables = [load(as_frame=True).data[:300] for load in (load_breast_cancer, load_diabetes)]
    false, recall = [], []
    for seed in range(12):
        X = tables[seed % 3 == 2]
        y, roles = plant(X, np.random.default_rng(seed), Planting(n_true=4, task=task))
        sets = [set(X.columns[each]) for each in Sieve(random_state=seed).fit(X, y).sets_]
        false.append(sum(each.isdisjoint(roles.true) for each in sets) / max(len(sets), 1))
        recall.append(len(set().union(*sets) & set(roles.true)) / 4)
    assert np.mean(false) <= 0.1
    assert np.mean(recall) >= least_recall
