import re
from dataclasses import replace

import pytest
from rich.cells import cell_len

from benchbed.results.study import Cell, Job, Published, Variant


def test_one_job_shows_its_score_guessing_and_features(make):
    info = make.info()
    job = make.job("m", "d", info, keep=[1, 0, 1], interactions=[("x2", "x0")])
    text = make.words(make.study([job], info))
    assert re.search(r"m 0\.\d{3} ± 0\.0\d\d 2\.0", text)
    assert "guessing 0.550" in text
    assert "x2 100%" in text
    assert "2 features in over 75% of 10 splits" in text
    assert "x0 and x2 act together in 10 of 10 splits" in text


def test_names_stay_text_and_cannot_steer_the_terminal(make):
    info = make.info([*make.awkward, "\x1b[2Jgone\x9b\u202e"])
    job = make.job("[red]m", "[/]d", info, keep=[1] * 13, warnings=["[/bold] :smile:"])
    text = make.printed(make.study([job], info))
    for name in [*make.awkward, "[red]m", "[/]d", "[/bold] :smile:"]:
        assert name in text
    assert not set("\x1b\x9b\u202e") & set(text)


def test_each_message_is_shown_once_with_its_count(make):
    info = make.info()
    jobs = [
        make.job("a", "d", info, fail=[1, 2], warnings=["Edge of the grid."] * 2),
        Job(Variant("b"), Variant("d"), [Cell(0, "skipped", "Too wide.")]),
    ]
    text = make.words(make.study(jobs, info))
    assert "Of 11 cells, 2 failed and 1 skipped." in text
    assert "failed: a on d (2 splits): Diverged at step 8. (The numbers vary.)" in text
    assert "skipped: b on d (1 split): Too wide." in text
    assert "warning: a on d (8 splits): Edge of the grid." in text
    assert text.count("Edge of the grid") == 1


def test_one_data_set_is_compared_over_its_splits(make):
    text = make.words(make.grid({"worse": 0.7, "near": 0.899, "top": 0.9}, 1))
    assert "is better than worse" in text
    assert re.search("not shown to be better than (near|top) ", text)
    assert "too few for Friedman" in text


def test_variants_of_one_data_set_are_not_tested(make):
    info = make.info()
    scores = {"a": 0.9, "b": 0.8, "c": 0.7}
    variants = [Variant("nn", {"noise": noise}) for noise in range(8)]
    jobs = [make.job(m, variant, info, s) for variant in variants for m, s in scores.items()]
    text = make.words(make.study(jobs, info))
    assert "over 8 variants of nn" in text
    assert "not independent" in text
    assert "Friedman test:" not in text


@pytest.mark.parametrize(("n_true", "words"), [(0, "not ranked"), (2, "best mean top-p recovery")])
def test_without_test_rows(make, n_true, words):
    info = make.info(n_true=n_true)
    jobs = [make.job(method, "d", info, score=None) for method in "ab"]
    assert words in make.words(make.study(jobs, info))


def test_top_k_asked_against_delivered(make):
    info = make.info()
    job = make.job("m", "d", info, keep=[1] * 6, metrics={"top_k": 50})
    assert "asked for 50 features, and 6 were delivered" in make.words(make.study([job], info))


def test_published_figures_stand_beside_the_matching_jobs(make):
    info = make.info()
    jobs = [
        make.job("m", Variant("d", {"width": width}), info, metrics={"accuracy": accuracy})
        for width, accuracy in ((2, 0.9), (4, 0.7))
    ]
    jobs.append(replace(make.job("m", "e", info, splits=1), config={"dataset": {"width": 8}}))
    published = [
        Published("Paper", "m", "accuracy", 0.11, dataset="d"),
        Published("Paper", "m", "accuracy", 0.22, 0.01, "d", {"width": 4}),
        Published("Paper", "rival", "accuracy", 0.33, dataset="d"),
        Published("Paper", "m", "accuracy", 0.44, dataset="d", where={"width": None}),
        Published("Paper", "m", "accuracy", 0.66, where={"width": 8}),
    ]
    text = make.words(make.study(jobs, info, published=published))
    assert "d m 0.110 0.800 (2)" in text
    assert "d[width=4] m 0.220 ± 0.010 0.700 ± 0.000" in text
    assert "d rival 0.330 not run" in text
    assert "0.440" not in text
    assert "all[width=8] m 0.660" in text


@pytest.mark.parametrize(("n_methods", "n_datasets"), [(15, 20), (2, 100), (60, 1), (5, 4)])
def test_a_big_study_stays_short_and_narrow(make, n_methods, n_datasets):
    scores = {f"method[a_setting={at}]": 0.9 - at / 200 for at in range(n_methods)}
    text = make.printed(make.grid(scores, n_datasets, make.info(500, n_true=2)))
    lines = text.splitlines()
    assert len(lines) < 100
    assert max(map(cell_len, lines)) <= 80
    assert "…" not in text
