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


def test_near_duplicates_that_are_chosen_together_both_count(make):
    twins = {"height_cm": ["height_in"], "height_in": ["height_cm"]}
    study = make.table(make.info(COLUMNS, interchangeable=twins))
    text = make.words(with_selections(study, [["height_cm", "height_in"]] * 10))
    assert text.startswith("2 of 4 columns matter")
    assert text.count("interchangeable unless their difference matters") == 1
    assert "any one will do" not in text


def test_an_r2_below_zero_is_no_prediction_but_a_right_order_is(make):
    def words(**metrics):
        info = make.info(COLUMNS, "regression")
        return make.words(make.table(info, -0.1, -0.1, metrics={"baseline": -5, **metrics}))

    assert words().startswith("Nothing matters")
    assert words(spearman=0.0).startswith("Nothing matters")
    assert "better than guessing: rank correlation 0.800" in words(spearman=0.8)


def test_the_sparsest_of_the_best_methods_answers_and_never_a_control(make):
    info = make.info(COLUMNS)
    study = make.table(info, keep=[1], metrics={"auc": 0.9})
    others = [
        make.job("greedy", "file", info, keep=[1, 1, 1], metrics={"auc": 0.902}),
        make.job("control", "file", info, keep=[0, 1], metrics={"auc": 0.99, "top_k": 1}),
    ]
    text = make.words(replace(study, jobs=[*others, *study.jobs]))
    assert text.startswith("1 of 4 columns matters for y: age.")
    assert "some may not matter" in make.words(replace(study, jobs=others[1:]))


def test_each_of_several_answers_names_its_table(make):
    info = make.info(COLUMNS)
    jobs = {name: make.job("picker", name, info, keep=[1]) for name in ("north", "south")}
    text = make.words(make.study(list(jobs.values()), info, references=jobs))
    assert "north: 1 of 4" in text
    assert "south: 1 of 4" in text
