"""features_from, size_from, leaky_top and top_k."""

import pandas as pd
import pytest

from benchbed.results.archive import load_study

WINE = ("dataset=wine", "protocol.repeats=3")


def selections(outcome):
    return {
        job.method.label: [cell.selected.tolist() for cell in job.cells]
        for job in load_study(outcome.folder).jobs
    }


def test_the_source_is_fitted_once_and_its_features_are_used(quick):
    (quick.folder / "after.yaml").write_text("defaults: [svm]\nfeatures_from: probe.py")
    chosen = selections(quick.run("-m", "method=after.yaml,probe.py", "method.keep=3", *WINE))
    assert chosen["after"] == chosen["probe"]
    assert [sum(each) for each in chosen["after"]] == [3, 3, 3]
    assert len(quick.fits()) == 3
    alone = quick.run("method=after.yaml", "method.keep=3", *WINE)
    assert selections(alone) == {"after": chosen["after"]}
    assert len(quick.fits()) == 3


@pytest.mark.slow
def test_a_swept_source_shows_in_the_name(quick):
    results = quick.run(
        "-m", "method=random", "method.size_from=probe.py", "method.keep=0,4", *WINE
    ).results
    sizes = results.groupby("method")["n_selected"].agg(set).to_dict()
    assert sizes == {"random[source.keep=0]": {0}, "random[source.keep=4]": {4}}


def test_an_empty_selection_is_a_constant_predictor_with_no_false_discovery(quick):
    results = quick.run(
        "method=svm", "method.features_from=probe.py", "method.keep=0", "dataset=xor"
    ).results
    assert (results["accuracy"] == results["baseline"]).all()
    assert results[["n_selected", "fdr", "recall"]].eq(0).all(axis=None)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["method.features_from=probe.py", "method.fault=raise"], "source probe: RuntimeError"),
        (["method.features_from=plain.yaml"], "does not select"),
    ],
)
def test_a_source_that_gives_nothing_fails_its_dependant(quick, words, reason):
    (quick.folder / "plain.yaml").write_text("_target_: sklearn.naive_bayes.GaussianNB")
    results = quick.run("method=svm", *words, *WINE, status=1).results
    assert results["reason"].str.contains(reason).all()


@pytest.mark.slow
def test_leaky_top_takes_the_commonest_features_of_the_runs_on_all_rows(quick):
    (quick.folder / "study.yaml").write_text(
        "overrides: [dataset=wine, protocol.repeats=4]\n"
        "sweeps:\n"
        "  - [method=probe.py, protocol=full]\n"
        "  - [method=svm, method.features_from=probe.py, method.leaky_top=1]\n"
    )
    outcome = quick.run("experiment=study.yaml")
    frequency = outcome.table("features.csv").pivot(
        index="feature", columns="method", values="frequency"
    )
    assert sorted(frequency["svm"])[-2:] == [0, 1]
    assert frequency["probe"][frequency["svm"].idxmax()] == frequency["probe"].max()
    assert "optimistic" in outcome.out


@pytest.mark.parametrize(("asked", "delivered"), [(5, 5), (99, 13)])
def test_top_k_records_what_was_asked_and_delivered(quick, asked, delivered):
    results = quick.run("method=probe.py", f"method.top_k={asked}", *WINE).results
    assert results["top_k"].eq(asked).all()
    assert results["n_selected"].eq(delivered).all()


@pytest.mark.slow
def test_a_ranker_without_top_k_is_told_to_set_it(quick):
    assert "method.top_k" in quick.run("method=mutual_info", "method.top_k=null", status=1).err


def test_a_batch_gives_what_single_fits_give(quick):
    (quick.folder / "batch.py").write_text(
        (quick.folder / "probe.py").read_text()
        + """
class Batch(Probe):
    def prefers_batch(self, n_splits, n_rows, n_columns):
        return (n_splits, n_rows, n_columns) == (3, 178, 13)

    @classmethod
    def fit_many(cls, estimators, arguments):
        pathlib.Path(f"batch of {len(estimators)}").touch()
        for estimator, keywords in zip(estimators, arguments):
            estimator.fit(**keywords)
"""
    )
    batched = quick.run("method=batch.py:Batch", "method.name=probe", *WINE)
    assert (quick.folder / "batch of 3").exists()
    pd.testing.assert_frame_equal(batched.findings, quick.run("method=probe.py", *WINE).findings)


@pytest.mark.parametrize("link", ["size_from", "features_from"])
@pytest.mark.slow
def test_a_link_in_a_sweep_leaves_its_own_source_alone(quick, link):
    alone = quick.run("method=probe.py", *WINE).findings
    swept = quick.run("-m", "method=probe.py,mutual_info", f"method.{link}=probe.py", *WINE)
    own = swept.findings.query("method == 'probe'").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, alone, check_dtype=False)
    assert swept.results["n_selected"].eq(2).all()


def test_scores_that_are_all_nan_fail_the_cell(quick):
    (quick.folder / "f.yaml").write_text("_target_: sklearn.feature_selection.SelectKBest\nk: 2")
    assert "NaN" in quick.run("method=f.yaml", "dataset=nn", "protocol.repeats=1", status=1).err
