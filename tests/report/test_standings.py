"""Ratings, data sets that are not counted, and power at a realised false discovery rate."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.special import expit, log_expit

from benchbed.analysis.analyse import analyse
from benchbed.analysis.power import _best_mixture
from benchbed.analysis.statistics.ratings import SCALE, bootstrap_intervals, elo
from benchbed.report.sections.standings import families_table
from benchbed.results.study import Cell, Variant


def by_method(study):
    return {each.method: each for each in analyse(study).standings}


@pytest.mark.parametrize("seed", range(5))
def test_ratings_maximise_the_penalised_likelihood(seed):
    wins = np.random.default_rng(seed).poisson(4, (5, 5)) * (1 - np.eye(5))
    wins[:, 0] = 0  # It never loses.

    def loss(s):
        return -np.sum(wins * log_expit(s[:, None] - s)) - np.sum(log_expit(s) + log_expit(-s)) / 2

    best = minimize(loss, np.zeros(5), tol=1e-9).x
    assert elo(wins, np.ones(5, bool)) == pytest.approx(
        1000 + SCALE * (best - best.mean()), abs=0.1
    )


def test_intervals_cover_the_true_ratings():
    rng, strengths, covered = np.random.default_rng(0), np.linspace(-0.8, 0.8, 4), []
    for _ in range(40):
        scores = strengths + rng.gumbel(size=(30, 4))  # Whose differences are logistic.
        wins = (scores[:, :, None] > scores[:, None]).astype(float)
        low, high = bootstrap_intervals(wins, np.ones(4, bool), 0.1).T
        covered += [*((low < 1000 + SCALE * strengths) & (1000 + SCALE * strengths < high))]
    assert 0.8 < np.mean(covered) < 0.97
    assert expit(400 / SCALE) == pytest.approx(10 / 11)


def test_a_method_on_a_subset_is_rated_by_whom_it_beats_there(make):
    study = make.grid({"a": 0.9, "b": 0.85, "c": 0.7}, 7)
    info = study.datasets["set0"]
    study.jobs.extend(make.job("slow", f"set{at}", info, 0.8 - 0.02 * at) for at in range(2))
    found = by_method(study)
    assert list(found) == ["a", "b", "slow", "c"]
    assert (found["slow"].datasets, found["slow"].interval) == (2, None)
    assert found["slow"].win_rate == pytest.approx(1 / 3)
    assert np.mean([found[name].rating for name in "abc"]) == pytest.approx(1000)
    assert found["a"].interval[0] > found["c"].interval[1]


@pytest.mark.parametrize(
    ("status", "wins"), [("timeout", 3 / 4), ("failed", 3 / 4), ("skipped", 1)]
)
def test_a_lost_fit_loses_and_a_skipped_one_does_not_play(make, status, wins):
    study = make.grid({"a": 0.9, "b": 0.7}, 4)
    study.jobs[0].cells[3] = Cell(3, status, "It stopped.")
    assert by_method(study)["a"].win_rate == wins


def test_a_table_where_the_control_does_as_well_is_not_counted(make, tmp_path):
    info, leads = make.info(), {"clear": 0.2, "also": 0.1, "tied": 0.0, "tiny": 0.008}
    jobs = [
        make.job(method, name, info, metrics={"accuracy": 0.7 + lead * share})
        for name, lead in leads.items()
        for method, share in {"a": 1, "b": 0.5, "random": 0}.items()
    ]
    jobs += [make.job(method, "noisy", info, splits=3) for method in ("a", "b", "random")]
    for job, scores in zip(jobs[-3:], [(0.9, 0.5, 0.8), (0.5,) * 3, (0.5, 0.9, 0.7)], strict=True):
        job.cells[:] = [
            replace(cell, metrics={**cell.metrics, "accuracy": score})
            for cell, score in zip(job.cells, scores, strict=True)
        ]
    study = make.study(jobs, info, config={"stats": {"control": "random"}})
    summary = make.summary(study, tmp_path)
    assert summary["not_counted"] == ["tied", "tiny", "noisy"]
    assert summary["friedman"]["datasets"] == ["clear", "also"]
    assert len(summary["means"]) == len(jobs)
    assert "Not counted, since no method leads random" in make.words(study)
    assert "All are counted" in make.words(replace(study, jobs=jobs[6:]))
    assert "chance, was not run" in make.words(
        replace(study, config={"stats": {"control": "chance"}})
    )


def test_each_data_set_takes_the_first_listed_metric_that_it_has(make):
    infos = {"classes": make.info(), "number": make.info(task="regression")}
    jobs = [make.job(m, name, info) for name, info in infos.items() for m in "ab"]
    analysis = analyse(make.study(jobs, infos, config={"stats": {"metric": ["auc", "rmse"]}}))
    assert analysis.score_metric == {"classes": "auc", "number": "rmse"}


def test_families_of_problems_get_their_own_means(make):
    info = make.info()
    jobs = [
        make.job(m, Variant(name, {"base": b}), info, metrics={"accuracy": score + b / 10})
        for name, scores in {"one": (0.6, 0.4), "two": (0.3, 0.5)}.items()
        for m, score in zip("ab", scores, strict=True)
        for b in range(3)
    ]
    table = families_table(analyse(make.study(jobs[:-1], info)))
    assert table.header == ["Method", "one (3)", "two (3)"]
    assert [[*map(str, row)] for row in table.rows] == [
        ["a", "0.700", "0.400"],
        ["b", "0.500", "0.550 (2)"],
    ]


@pytest.mark.parametrize("seed", range(20))
def test_the_mixture_of_settings_solves_the_linear_program(seed):
    rates, powers = np.random.default_rng(seed).random((2, 5)) * [[0.5], [1]]
    shares = _best_mixture(list(zip(range(5), rates, powers, strict=True)), 0.1)
    best = linprog(-powers, [rates, np.ones(5)], [0.1, 1])
    assert sum(powers[at] * share for at, share in shares.items()) == pytest.approx(-best.fun)


def error_control_study(make):
    """Each setting with its realised rate and its power."""
    info = make.info(fresh_draws=True, roles_vary=True)
    settings = {
        ("kept", "fdr"): {0.05: (0.02, 0.5), 0.2: (0.08, 0.6)},
        ("broken", "fdr"): {0.05: (0.4, 0.8), 0.2: (0.5, 0.9)},
        ("ranker", "top_k"): {2: (0.0, 0.3), 5: (0.2, 0.7), 9: (0.6, 1.0)},
    }
    jobs = [
        make.job(
            Variant(name, {key: value}),
            Variant("made", {"base": base, "signal": signal}),
            info,
            None,
            splits=2,
            metrics={"set_fdr": fdr, "set_power": power * signal},
        )
        for base, signal in product("abcde", (0.5, 1))
        for (name, key), points in settings.items()
        for value, (fdr, power) in points.items()
    ]
    return make.study(jobs, info, config={"stats": {"at_fdr": 0.1}})


def test_methods_are_ranked_by_their_power_at_a_realised_rate(make, tmp_path):
    study = error_control_study(make)
    means = analyse(study).ranking.source_scores.mean() / 0.75
    assert means.to_dict() == pytest.approx({"kept": 0.6, "broken": 0.2, "ranker": 0.5})
    summary = make.summary(study, tmp_path)
    assert [each["method"] for each in summary["standings"]] == ["kept", "ranker", "broken"]
    assert {each["group"] for each in summary["power_curves"]} == {"", "signal=0.5", "signal=1"}
    assert "broken exceeds the requested" in summary["conclusion"]


@pytest.mark.slow
def test_a_report_on_error_control_opens_on_power_against_the_realised_rate(make, tmp_path):
    page = make.report(error_control_study(make), tmp_path).read_text()
    assert page.index("figures/power-by-fdr.svg") < page.index("<nav") < page.index("standings.svg")
    assert ">ranker<" in (tmp_path / "figures" / "power-by-fdr.svg").read_text()
