"""The metrics of interactions and of the whole ranking."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from benchbed.data.dataset import Dataset, Roles
from benchbed.data.encoded import encode
from benchbed.errors import UserError
from benchbed.metrics.scoring import measure
from benchbed.record import Record
from benchbed.tasks import REGRESSION

TABLE = pd.DataFrame(np.eye(6), columns=list("abcdef"))


def encoded(interactions, **design):
    roles = Roles(list("abcd"), {"e": "a"}, interactions)
    return encode(Dataset(TABLE, np.arange(6.0), "regression", roles=roles, **design))


def metrics(data, **answer):
    record = Record(
        **{"task": REGRESSION, "features": data.schema.features, "classes": [], "seed": 0},
        **{"n_train": 6, "test_rows": [], "y_test": [], "guess": 0, "seconds": 0, "warnings": []},
        **{"selected": None, "scores": None, "truth": data.originals},
        true_pairs=data.true_pairs,
    )
    return measure(replace(record, **answer))[0]


def test_a_group_counts_by_its_pairs_and_a_copy_as_its_original():
    data = encoded([["a", "b", "c"], ["c", "b"]])
    # a with b twice, once by a's copy; and two false pairs.
    found = metrics(data, seeks_interactions=True, interactions=[[0, 1], [1, 4], [2, 3], [3, 5]])
    assert (found["interaction_recall"], found["interaction_fdr"]) == pytest.approx((1 / 3, 2 / 3))


def test_finding_no_pair_is_an_answer_and_seeking_none_is_not():
    def of_pairs(interactions, seeks):
        found = metrics(encoded(interactions), seeks_interactions=seeks)
        return found.get("interaction_recall"), found.get("interaction_fdr")

    assert of_pairs([["a", "b"]], seeks=True) == (0, 0)
    assert of_pairs([], seeks=True) == (None, 0)
    assert of_pairs([["a", "b"]], seeks=False) == of_pairs(None, seeks=True) == (None, None)


def test_a_pair_with_a_covariate_is_not_there_to_be_found():
    assert encoded([["a", "b", "c"]], adjust=["b"]).true_pairs == [[0, 2]]


@pytest.mark.parametrize("interactions", [["a", "b"], [["a", "f"]]])
def test_interactions_must_be_lists_of_true_columns(interactions):
    with pytest.raises(UserError, match="lists of true columns"):
        encoded(interactions)


@pytest.mark.parametrize("seed", range(5))
def test_selection_ap_is_scikit_learns_with_ties(seed):
    scores, is_true = np.random.default_rng(seed).integers(5, size=30), np.arange(30) < 8
    truth = np.where(is_true, np.arange(30), -1).tolist()
    answer = {"features": list(map(str, range(30))), "truth": truth, "scores": scores.tolist()}
    found = metrics(encoded(None), **answer)["selection_ap"]
    assert found == pytest.approx(average_precision_score(is_true, scores))


def test_a_copy_ranks_for_its_original():
    assert metrics(encoded(None), scores=[np.nan, 3, 3, 3, 3, 1])["selection_ap"] == 1
