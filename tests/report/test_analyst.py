from dataclasses import replace

import numpy as np
import pytest

COLUMNS = ["age", "height_cm", "height_in", "shoe"]


def with_selections(study, selections):
    (job,) = study.jobs
    cells = [
        replace(cell, selected=np.isin(COLUMNS, chosen))
        for cell, chosen in zip(job.cells, selections, strict=True)
    ]
    return replace(study, jobs=[replace(job, cells=cells)])


def test_the_answer_comes_first_in_plain_words(make):
    text = make.words(make.table(make.info(COLUMNS, target="churn"), keep=[1, 0, 0, 1]))
    assert text.startswith("2 of 4 columns matter for churn: ")
    assert "binary classification" in text
    assert "age 10 of 10" in text
    assert "predict better than guessing" in text
    assert "All columns together score" in text
    assert "height" not in text


def test_near_duplicates_pool_their_votes(make):
    twins = {"height_cm": ["height_in"], "height_in": ["height_cm"]}
    selections = [["height_cm"]] * 4 + [["height_in"]] * 3 + [["height_cm", "height_in"], [], []]
    text = make.words(
        with_selections(make.table(make.info(COLUMNS, interchangeable=twins)), selections)
    )
    assert text.startswith("1 of 4 columns matters for y: height_cm.")
    assert "height_cm is interchangeable with height_in" in text
    assert "height_cm 8 of 10 5 of 10 height_in" in text
    unpooled = make.words(with_selections(make.table(make.info(COLUMNS)), selections))
    assert unpooled.startswith("No column was chosen for y in more than half")


@pytest.mark.parametrize(("task", "chance"), [("binary", 0.5), ("regression", -0.01)])
@pytest.mark.parametrize("keep", [[0], [1, 1]])
def test_nothing_matters_when_the_choice_predicts_nothing(make, task, chance, keep):
    study = make.table(make.info(COLUMNS, task), chance, chance, keep=keep)
    text = make.words(study)
    assert text.startswith("Nothing matters")
    assert "age" not in text


def test_a_missed_signal_is_not_called_nothing(make):
    text = make.words(make.table(make.info(COLUMNS), 0.5, 0.9))
    assert text.startswith("picker found no columns that predict y, yet all columns together do")


def test_a_rare_class_is_judged_by_auc(make):
    rare = {"accuracy": 0.97, "baseline": 0.97, "balanced_accuracy": 0.5}
    assert "columns matter" in make.words(make.table(make.info(), 0.85, 0.85, metrics=rare))
    assert "Nothing matters" in make.words(make.table(make.info(), 0.5, 0.5, metrics=rare))


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ({"score": None}, "whether these columns predict anything is untested"),
        ({"splits": 1}, "too little to tell that from luck"),
        ({"keep": None}, "cannot say which matter"),
        ({"fail": range(10)}, "There is no answer"),
    ],
)
def test_no_claim_without_evidence(make, job, words):
    text = make.words(make.table(make.info(), **job))
    assert words in text
    assert "columns matter" not in text
