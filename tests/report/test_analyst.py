"""The answer for a user's table. A study with no explanation is one that release 0.1.0 stored."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchbed.report.answer.vocabulary import amounts, per_unit, short_labels, sizes
from benchbed.results.explanation import Audit, Effect, PairEffect, Thresholds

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
    assert "no fit on all rows" in text
    assert "age 10 of 10" in text
    assert "predicts better than guessing" in text
    assert "The reference on all columns scores" in text
    assert "height" not in text


def test_near_duplicates_pool_their_votes(make):
    twins = {"height_cm": ["height_in"], "height_in": ["height_cm"]}
    selections = [["height_cm"]] * 4 + [["height_in"]] * 3 + [["height_cm", "height_in"], [], []]
    text = make.words(
        with_selections(make.table(make.info(COLUMNS, interchangeable=twins)), selections)
    )
    assert text.startswith("1 of 4 columns matters for y: height_cm.")
    assert "1. height_cm or height_in 8 of 10" in text
    unpooled = make.words(with_selections(make.table(make.info(COLUMNS)), selections))
    assert unpooled.startswith("Some columns predict y, but these rows are too few to tell which")


@pytest.mark.parametrize(("task", "chance"), [("binary", 0.5), ("regression", -0.01)])
@pytest.mark.parametrize("keep", [[0], [1, 1]])
def test_nothing_is_said_to_matter_when_the_choice_predicts_nothing(make, task, chance, keep):
    study = make.table(make.info(COLUMNS, task), chance, chance, keep=keep)
    text = make.words(study)
    assert ("do not confirm" if keep[0] else "too few to tell") in text
    assert "columns matter" not in text


def test_a_missed_signal_is_not_called_nothing(make):
    text = make.words(make.table(make.info(COLUMNS), 0.5, 0.9, keep=[0]))
    assert text.startswith("picker found no columns that predict y, yet all columns together do")


def test_a_rare_class_is_judged_by_auc(make):
    rare = {"accuracy": 0.97, "baseline": 0.97, "balanced_accuracy": 0.5}
    assert "columns matter" in make.words(make.table(make.info(), 0.85, 0.85, metrics=rare))
    assert "do not confirm" in make.words(make.table(make.info(), 0.5, 0.5, metrics=rare))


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

    assert "do not confirm" in words()
    assert "do not confirm" in words(spearman=0.0)
    assert "better than guessing: rank correlation 0.800" in words(spearman=0.8)
    assert "extreme" not in words(spearman=0.8)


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


def test_the_fit_on_all_rows_is_the_one_answer_in_every_output(make, tmp_path):
    study = make.table(make.info(COLUMNS, target="churn"), keep=[1, 0, 0, 1])
    [job] = study.jobs
    job = replace(job, config={"dataset": {"path": "data/customers.csv"}})
    findings = [make.finding(["height_cm", "height_in"]), make.finding(["age"], direction="down")]
    study = make.explained(replace(study, jobs=[job]), findings, others={"shoe": "undecided"})
    summary, page = make.summary(study, tmp_path), make.report(study, tmp_path).read_text()
    for text in (make.words(study), page, summary["conclusion"]):
        assert "2 of 4 columns matter for churn: height_cm and age." in text
        assert "75%" not in text
    assert "<h1>What matters for churn in customers.csv</h1>" in page
    assert "Neither shown nor ruled out: shoe." in make.words(study)
    assert (tmp_path / "findings.csv").read_text().splitlines() == [
        "finding,feature,lead,probability,importance,importance_low,importance_high,direction,"
        "frequency,class",
        "1,height_cm,True,0.9,0.2,0.15,0.25,up,0.0,",
        "1,height_in,False,0.9,0.2,0.15,0.25,,0.0,",
        "2,age,True,0.9,0.2,0.15,0.25,down,1.0,",
    ]
    table = pd.read_csv(tmp_path / "findings.csv")
    stored = pd.DataFrame(summary["answer"])[table.columns]
    assert stored.to_csv() == table.to_csv()


def test_a_merged_study_answers_from_the_job_that_was_explained(make, tmp_path):
    info = make.info(COLUMNS)
    study = make.table(info, keep=[1])
    study = replace(study, jobs=[*study.jobs, make.job("weak", "file", info, 0.7)])
    study = make.explained(study, [make.finding(["shoe"])])
    assert make.words(study).startswith("1 of 4 columns matters for y: shoe.")
    page = make.report(study, tmp_path).read_text()
    assert "in over 75%" not in page + make.words(study)
    assert "past 75%" not in page


@pytest.mark.parametrize(
    ("effect", "sentence"),
    [
        ({}, "As age goes from 2 to 9, the chance of churn rises from 10% to 60%."),
        (
            {"values": (0.6, 0.1, 0.4), "path": [0, 1, 2]},
            "As age goes from 2 to 5, the chance of churn falls from 60% to 10%, and then rises to "
            "40% at 9.",
        ),
        (
            {"points": ("a", "b", "c"), "values": (0.3, 0.6, 0.1), "path": [2, 1]},
            "Where age is b, the chance of churn is 60%; where it is c, 10%.",
        ),
        (
            {"points": (1, 2, None), "values": (0.2, 0.2, 0.7), "direction": "mixed"},
            "Where age is missing, the chance of churn is 70%; where it is known, 20%.",
        ),
        (
            {"points": (1, 2, None), "values": (0.1, 0.3, 0.7), "path": [0, 1]}
            | {"missing_differs": True},
            "As age goes from 1 to 2, the chance of churn rises from 10% to 30%. Where it is "
            "missing, the chance of churn is 70%.",
        ),
    ],
)
def test_a_sentence_for_each_kind_of_effect(make, tmp_path, effect, sentence):
    study = make.table(make.info(COLUMNS, target="churn"))
    study = make.explained(study, [make.finding(["age"], **effect)])
    assert make.summary(study, tmp_path)["answer"][0]["sentence"] == sentence
    assert sentence in make.words(study)


@pytest.mark.parametrize("n_classes", [3, 20])
def test_of_many_classes_the_one_that_changes_most_is_named(make, tmp_path, n_classes):
    curves = [[0.01] * 3, [0.5, 0.3, 0.1], *[[0.01] * 3] * (n_classes - 2)]
    finding = make.finding(["age"], values=curves, direction="down", output=1)
    classes = [f"_c{at}" for at in range(n_classes)]
    study = make.explained(make.table(make.info(COLUMNS, "multiclass")), [finding], classes)
    page = make.report(study, tmp_path).read_text()
    assert "the chance that y is _c1 falls from 50% to 10%." in page
    assert "_c1" in (tmp_path / "figures" / "effects.svg").read_text()
    assert make.summary(study, tmp_path)["answer"][0]["class"] == "_c1"


@pytest.mark.parametrize(
    ("values", "digits", "texts"),
    [
        ([2.0, 9.0], 3, ["2", "9"]),
        ([1900.0, 2019.0], 3, ["1900", "2019"]),
        ([3.0, 5000.4], 3, ["3", "5000"]),
        ([1.00012, 1.00054], 3, ["1.00012", "1.00054"]),
        ([1234567.0, 1890123.0], 0, ["1,230,000", "1,890,000"]),
        ([-0.0031, 1.24], 0, ["0", "1.2"]),
        ([1.234e-300, 5.678e-300], 3, ["1.23e-300", "5.68e-300"]),
        ([-1.5e308, 1.5e308], 0, ["-1.5e+308", "1.5e+308"]),
    ],
)
def test_rounding_at_any_magnitude(values, digits, texts):
    assert amounts(values, digits) == texts


def test_rounding_keeps_two_values_apart():
    rng = np.random.default_rng(0)
    for _ in range(300):
        low = rng.normal() * 10.0 ** rng.integers(-290, 290) ** rng.integers(2)
        high = low + abs(low) * 10 ** rng.uniform(-8, 2)
        for digits in (0, 3):
            read = [float(text.replace(",", "")) for text in amounts([low, high], digits)]
            assert read == pytest.approx([low, high], rel=0, abs=0.06 * (high - low))


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_effects_and_a_pair_are_drawn_in_any_units(make, tmp_path, unit):
    points = [unit, 2 * unit, 3 * unit]
    surface = [[unit, 3 * unit], [2 * unit, None], [3 * unit, unit]]
    study = make.explained(
        make.table(make.info(COLUMNS, "regression")),
        [make.finding(["age"], points, points), make.finding(["shoe"], ["a", None], points[:2])],
        ["y"],
        interactions=[["age", "shoe"]],
        pairs=[PairEffect(["age", "shoe"], [points, ["a", None]], 0, surface)],
    )
    page, low, high = make.report(study, tmp_path).read_text(), f"{unit:g}", f"{3 * unit:g}"
    assert (
        f"from {low} to {high} where shoe is a, but from {high} to {low} where it is miss" in page
    )
    assert "The effect depends on shoe" in page
    for name in ("effects", "pair-age-shoe"):
        assert f"{2 * unit:g}" in (tmp_path / "figures" / f"{name}.svg").read_text()


def test_with_no_finding_the_answer_says_what_could_have_been_shown(make, tmp_path):
    study = make.table(make.info(COLUMNS), 0.5, 0.5, keep=[0])
    text = make.words(make.explained(study, [], detectable_correlation=0.3))
    assert text.startswith("No column was shown to matter for y.")
    assert "a correlation with y of about 0.3 (9% of its variance)" in text
    related = make.explained(study, [], others={"age": "related"})
    assert make.words(related).startswith("picker made no finding for y, but age is related to it.")
    assert make.summary(related, tmp_path)["answer"] == []
    assert pd.read_csv(tmp_path / "findings.csv").empty


def test_thresholds_the_audit_the_notes_and_the_model_are_shown(make, tmp_path):
    study = make.explained(
        make.table(make.info(COLUMNS, class_shares={"yes": 0.05, "no": 0.95})),
        [make.finding(["age"])],
        thresholds=Thresholds(0.05, [[0.07, 0.3, 0.1, 0.9], [0.2, 0.1, 0.4, 0.8]], [[0.1, 0.2, 9]]),
        audit=Audit(20, 3, 0.5, 0.08, 0.7, 0.02, 0.04),
        notes=["It did not converge."],
        model=b"zip",
    )
    page = make.report(study, tmp_path).read_text()
    assert "| 20% | 10% | 40% | 80% |\n\n" in (tmp_path / "tables" / "thresholds.md").read_text()
    assert "benchbed predict model.zip" in page
    for text in (page, make.words(study)):
        assert "8% (standard error 2%) of picker" in text
        assert "Note: It did not converge." in text


def test_a_rare_class_is_ranked_by_a_score_that_every_method_has(make, tmp_path):
    def metric(share):
        info = make.info(class_shares={"yes": share, "no": 1 - share})
        return make.summary(make.table(info), tmp_path)["decision"]["metric"]

    assert (metric(0.05), metric(0.4)) == ("auc", "accuracy")
    study = make.table(make.info(class_shares={"yes": 0.05, "no": 0.95}))
    for cell in study.jobs[0].cells:
        del cell.metrics["auc"]
    assert make.summary(study, tmp_path)["decision"]["metric"] == "balanced_accuracy"


def test_findings_of_several_tables_name_theirs_and_run_no_formula(make, tmp_path):
    info = make.info(["=1+1", "b"])
    jobs = {name: make.job("picker", name, info, keep=[1]) for name in ("north", "south")}
    make.summary(make.study(list(jobs.values()), info, references=jobs), tmp_path)
    table = pd.read_csv(tmp_path / "findings.csv")
    assert table[["feature", "dataset"]].to_numpy().tolist() == [["'=1+1", name] for name in jobs]


def test_doubts_about_the_findings_are_in_the_headline(make, tmp_path):
    study = make.table(make.info(COLUMNS), keep=[1, 0, 0, 0])
    found = [make.finding(["age"]), make.finding(["shoe"])]
    said = make.summary(make.explained(study, found, settled=False), tmp_path)["conclusion"]
    assert said.endswith("so another seed may give other findings. No split found shoe.")
    assert make.summary(make.explained(study, found[:1]), tmp_path)["conclusion"].endswith("age.")


def test_a_finding_whose_interval_includes_no_effect_is_not_confirmed(make):
    study = make.table(make.info(COLUMNS), keep=[1])
    for low, is_doubted in (0.9, True), (1.1, False):
        effect = Effect("age", "finding", 2, 9, "odds_ratio", 2, low, 4, 0.05, leads=True)
        text = make.words(make.explained(study, [make.finding(["age"])], effects=[effect]))
        assert ("age. The regression does not confirm age." in text) == is_doubted
        assert ("The interval includes 1" in text) == is_doubted


def test_a_short_list_of_findings_is_named_in_full(make):
    info = make.info(list("abcdefghij"))
    study = make.explained(make.table(info, keep=[1] * 7), [make.finding([c]) for c in "abcdefg"])
    assert "for y: a, b, c, d, e, f and g." in make.words(study)


def test_each_verdict_agrees_with_the_interval_beside_it(make):
    rng, verdicts = np.random.default_rng(0), set()
    study = make.table(make.info(COLUMNS), keep=[1], splits=4)
    [job] = study.jobs
    for _ in range(40):
        scores = rng.normal(rng.uniform(0.55, 0.7), 0.04, 4)
        pairs = zip(job.cells, scores, strict=True)
        cells = [replace(cell, metrics=cell.metrics | {"auc": auc}) for cell, auc in pairs]
        text = make.words(replace(study, jobs=[replace(job, cells=cells)]))
        low = float(re.search(r"95% interval (\S+) to", text)[1])
        verdicts.add(says_better := "predicts better" in text)
        assert low == 0.5 or says_better == (low > 0.5)
    assert verdicts == {True, False}


def test_short_labels_are_distinct_and_keep_what_differs():
    stem, end = "On a scale of one to ten, how do you rate the ", " on your last visit to us?"
    labels = short_labels([stem + word + end for word in ("price", "prize", "welcome")], 26)
    assert [label.split()[0] for label in labels.values()] == ["…price", "…prize", "…welcome"]
    rng = np.random.default_rng(0)
    for _ in range(100):
        parts = rng.choice(["a" * 30, "b b b " * 4, "c", "d", "_"], size=(12, 4))
        labels = short_labels(names := {"".join(each) for each in parts}, 18)
        assert len(set(labels.values())) == len(names)
        assert max(map(len, labels.values())) <= 18


@pytest.mark.parametrize(
    ("measure", "values", "texts", "slope"),
    [
        ("odds_ratio", (0.49, 0.3071, 0.7977), ("0.49", "0.31 to 0.80"), "0.70"),
        ("hazard_ratio", (1.21, 1.0004, 1.5), ("1.21", "1.0004 to 1.50"), "1.10"),
        ("ratio", (0.0036, 0.00017, 0.079), ("0.0036", "0.00017 to 0.079"), "0.06"),
        ("difference", (6.3, 0.002, 12.6), ("+6.3", "0.002 to 12.6"), "+3.15"),
        ("difference", (-2831.0, -4540.0, -1110.0), ("-2831", "-4540 to -1110"), "-1416"),
    ],
)
def test_an_interval_is_never_rounded_onto_no_effect(measure, values, texts, slope):
    effect = Effect("x", "finding", 1.0, 3.0, measure, *values, 0.01, shape="line")
    assert (sizes(effect), per_unit(effect)) == (texts, (slope, "1"))
