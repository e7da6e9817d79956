import json
import multiprocessing
import shutil
import socket
from pathlib import Path

import pytest

from benchbed import tracking

SWEEP = ("-m", "method=probe.py", "method.keep=1,2,3", "dataset=xor,wine", "protocol.repeats=2")


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Making a store takes seconds, so most tests copy this one."""
    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    tracking._connect(str(path))
    return path


@pytest.fixture
def store(bench, empty_store, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    return Path(shutil.copy(empty_store, bench.folder))


def runs(path):
    client = tracking._connect(str(path))
    found = client.search_runs([each.experiment_id for each in client.search_experiments()])
    return client, found


def test_a_sweep_is_a_run_per_job_and_a_summary(bench, store):
    outcome = bench.run(*SWEEP)
    assert "benchbed ui" in outcome.out
    client, found = runs(store)
    by_name = {run.info.run_name: run for run in found}
    assert len(by_name) == 7
    assert len({run.data.tags["benchbed.sweep"] for run in found}) == 1
    assert {run.info.status for run in found} == {"FINISHED"}

    job = by_name["probe[keep=2] on wine"]
    rows = outcome.results.query("method == 'probe[keep=2]' and dataset == 'wine'")
    assert job.data.params["method.keep"] == "2"
    assert job.data.metrics["accuracy"] == pytest.approx(rows["accuracy"].mean())
    history = client.get_metric_history(job.info.run_id, "split.accuracy")
    assert {each.step: each.value for each in history} == pytest.approx(
        dict(zip(rows["split"], rows["accuracy"], strict=True))
    )
    artifact = Path(client.download_artifacts(job.info.run_id, "results.csv"))
    assert len(artifact.read_text().splitlines()) == 3

    summary = by_name["summary"]
    friedman = json.loads((outcome.folder / "summary.json").read_text())["friedman"]
    assert summary.data.metrics["friedman_p_value"] == friedman["p_value"]
    assert (
        summary.data.metrics["mean_rank.probe_keep_1_"] == friedman["mean_ranks"]["probe[keep=1]"]
    )
    assert "report.html" in [each.path for each in client.list_artifacts(summary.info.run_id)]


@pytest.mark.parametrize("server", ["refuses", "is silent"])
def test_an_unreachable_server_costs_a_warning_and_runs_can_be_sent_later(
    bench, store, server, monkeypatch
):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if server == "is silent":
            held.listen()
        uri = f"http://me:secret@127.0.0.1:{held.getsockname()[1]}"
        outcome = bench.run("method=probe.py", "protocol.repeats=2", f"tracking.uri={uri}")
    assert "benchbed track" in outcome.err
    assert outcome.results["status"].eq("ok").all()
    for text in (outcome.err, *(path.read_text() for path in outcome.folder.glob("*.[jh]*[nl]"))):
        assert "secret" not in text
    for _ in range(2):
        bench.run("track", str(outcome.folder))
        assert len(runs(store)[1]) == 1


def test_a_failed_job_is_a_failed_run(bench, store):
    bench.run("method=probe.py", "method.fault=raise", status=1)
    (run,) = runs(store)[1]
    assert (run.info.status, run.data.metrics["n_failed"]) == ("FAILED", 10)


def test_a_half_sent_run_is_replaced(bench, store):
    outcome = bench.run("method=probe.py", "protocol.repeats=1")
    client, (run,) = runs(store)
    client.update_run(run.info.run_id, status="RUNNING")
    bench.run("track", str(outcome.folder))
    assert [run.info.status for run in runs(store)[1]] == ["FINISHED"]


def test_a_deleted_experiment_does_not_stop_tracking(bench, store):
    client = tracking._connect(str(store))
    client.delete_experiment(client.create_experiment("benchbed"))
    bench.run("method=probe.py", "protocol.repeats=1")
    assert len(runs(store)[1]) == 1


def test_eight_commands_at_once_share_a_new_store_and_cache(bench):
    path = bench.folder / "odd ?%20 é" / "new.db"
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(8)

    def command(number):
        barrier.wait()
        words = ("method=probe.py", "protocol.repeats=2", "n_jobs=1", f"out=eight{number}")
        bench.run(*words, f"tracking.uri=sqlite:///{path}")

    processes = [context.Process(target=command, args=(number,)) for number in range(8)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 8
    assert [run.info.status for run in runs(path)[1]] == ["FINISHED"] * 8
    assert len(bench.records()) == 2
    assert [each.name for each in bench.folder.glob("odd*")] == [path.parent.name]


def test_the_links_of_ui_land_on_the_runs_and_their_comparison(bench, store):
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    bench.run(*SWEEP)
    ui = bench.start("ui")
    links = {}
    for line in ui.stdout:
        title, _, link = line.strip().partition(": ")
        links[title] = link
        if "Ctrl-C" in line:
            break
    assert links["Runs"].startswith("http://127.0.0.1:")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
        page.goto(links["Runs"])
        expect(page.get_by_text("probe[keep=3] on wine").first).to_be_visible(timeout=90_000)
        page.goto(links["Comparison"])
        expect(page.get_by_text("Comparing 6 Runs").first).to_be_visible(timeout=90_000)
        expect(page.get_by_text("balanced_accuracy").first).to_be_attached(timeout=90_000)
    ui.terminate()
    assert ui.wait(timeout=60) == 0
