from importlib.resources import files

import pytest
import yaml

STORED = sorted(
    path.name.removesuffix(".yaml") for path in (files("benchbed.conf") / "experiment").iterdir()
)


@pytest.mark.slow
@pytest.mark.parametrize("name", STORED)
def test_a_stored_experiment_resolves_into_jobs(bench, name):
    jobs = list(yaml.safe_load_all(bench.run(f"experiment={name}", "--cfg", "job").out))
    assert len({job["method"]["name"] for job in jobs}) > 1


@pytest.mark.slow
def test_the_simulation_shows_the_papers_order(quick):
    words = "dataset.noise_var=1", "protocol.repeats=12"
    results = quick.run("experiment=agl_simulation", *words).results
    means = results.groupby("method")[["null_rate", "recall"]].mean()
    assert list(means["null_rate"].sort_values().index) == ["agl", "erm_agl", "gl"]
    assert means["recall"].min() >= 0.98


@pytest.mark.slow
def test_the_divorce_study_sets_the_honest_figure_beside_the_papers(quick, shared_data):
    outcome = quick.run("experiment=agl_divorce", "protocol.repeats=8", f"data_dir={shared_data}")
    means = outcome.results.groupby("method")[["accuracy", "n_selected"]].mean()
    assert means["n_selected"][["all_features", "top_five"]].tolist() == [54, 5]
    assert means["accuracy"][["all_features", "top_five", "honest"]].min() > 0.94
    assert "0.981" in outcome.out


def test_a_typed_data_set_keeps_to_the_sweeps_that_list_it(bench):
    def jobs(*words):
        text = bench.run("method=lasso", "--cfg", "job", *words).out
        return list(yaml.safe_load_all(text))

    sizes = {}
    for job in jobs("experiment=leaderboard_matched", "dataset=wine,colon,xor"):
        sizes.setdefault(job["dataset"]["name"], set()).add(job["method"]["top_k"])
    assert sizes == {"wine": {1, 2, 4}, "colon": {8, 16, 32}, "xor": {1, 2, 4, 8, 16, 32}}
    chosen = jobs("experiment=leaderboard_outside", "dataset.base=F2,Syn1")
    assert {(job["dataset"]["name"], job["dataset"]["base"]) for job in chosen} == {
        ("tsang", "F2"),
        ("l2x", "Syn1"),
    }
    words = "experiment=leaderboard_outside", "dataset=l2x", "dataset.base=F2"
    assert "No sweep" in bench.run(*words, status=2).err
