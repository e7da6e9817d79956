import gzip
import json
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from benchbed.results.archive import load_study
from benchbed.tracking.links import latest_links
from benchbed.tracking.store import TrackingStore

SWEEP = ("-m", "method=probe.py", "method.keep=1,2,3", "dataset=xor,wine", "protocol.repeats=2")
PAIR = ("-m", "method=probe.py", "method.keep=1,2", "dataset=wine", "protocol.repeats=2")
ONE = ("method=probe.py", "dataset=wine", "protocol.repeats=2")
PASSWORD = "hun/ter2"


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Making a store takes seconds, so most tests copy this one."""
    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    with TrackingStore(str(path)).open():
        return path


@pytest.fixture
def store(bench, empty_store, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    return Path(shutil.copy(empty_store, bench.folder))


def runs(uri):
    with TrackingStore(str(uri)).open() as client:
        found = client.search_runs([each.experiment_id for each in client.search_experiments()])
    return client, found


def by_name(uri):
    client, found = runs(uri)
    assert len({run.info.run_name for run in found}) == len(found)
    return client, {run.info.run_name: run for run in found}


def ids(uri):
    return {run.info.run_id for run in runs(uri)[1]}


def artifact(client, run, name):
    return Path(client.download_artifacts(run.info.run_id, name, tempfile.mkdtemp(dir=".")))


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def assert_no_password(folder, *texts):
    """In any file below the folder, the store and the cache included."""
    for path in filter(Path.is_file, folder.rglob("*")):
        data = path.read_bytes()
        assert b"ter2" not in (gzip.decompress(data) if path.suffix == ".gz" else data), path
    assert "ter2" not in " ".join(texts)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_ui(bench, *words):
    ui, links = bench.start("ui", f"port={free_port()}", *words), {}
    for line in ui.stdout:
        if "Ctrl-C" in line:
            return ui, links
        title, _, link = line.strip().partition(": ")
        links[title] = link
    pytest.fail(ui.stderr.read())


@pytest.mark.slow
def test_a_sweep_is_a_run_per_job_and_a_summary_with_the_current_conclusion(bench, store):
    outcome = bench.run(*SWEEP, "metrics=[f1_macro]")
    assert "benchbed ui" in outcome.out
    client, found = by_name(store)
    assert len(found) == 7
    assert len({run.data.tags["benchbed.sweep"] for run in found.values()}) == 1
    assert {run.info.status for run in found.values()} == {"FINISHED"}

    job = found["probe[keep=2] on wine"]
    rows = outcome.results.query("method == 'probe[keep=2]' and dataset == 'wine'")
    assert job.data.params["method.keep"] == "2"
    for metric in ("accuracy", "f1_macro"):
        assert job.data.metrics[metric] == pytest.approx(rows[metric].mean())
    history = client.get_metric_history(job.info.run_id, "split.accuracy")
    assert {each.step: each.value for each in history} == pytest.approx(
        dict(zip(rows["split"], rows["accuracy"], strict=True))
    )
    assert len(artifact(client, job, "results.csv").read_text().splitlines()) == 3
    assert [each.dataset.name for each in job.inputs.dataset_inputs] == ["wine"]
    assert job.info.end_time - job.info.start_time == round(1000 * rows["fit_seconds"].sum())

    def assert_current(metric):
        summary, stored = by_name(store)[1]["summary"], summary_of(outcome.folder)
        assert summary.data.tags["benchbed.metric"] == metric
        assert summary.data.tags["benchbed.conclusion"] == stored["conclusion"]
        assert summary.data.tags["mlflow.note.content"].replace("\\", "") == stored["conclusion"]
        assert summary.data.metrics["p_value"] == stored["decision"]["p_value"]
        assert summary.data.metrics["friedman_p_value"] == stored["friedman"]["p_value"]
        ranks = stored["friedman"]["mean_ranks"]
        assert summary.data.metrics["mean_rank.probe_keep_1_"] == ranks["probe[keep=1]"]
        tables = [f"tables/{path.name}" for path in outcome.folder.glob("tables/*.tex")]
        assert [e.path for e in client.list_artifacts(summary.info.run_id, "tables")] == sorted(
            tables
        )
        for name in ("report.html", "summary.json", tables[0]):
            logged = artifact(client, summary, name).read_bytes()
            assert logged == (outcome.folder / name).read_bytes()
        return summary

    client.set_tag(assert_current("accuracy").info.run_id, "mine", "keep me")
    bench.run("report", str(outcome.folder), "stats.metric=n_selected")
    bench.run("track", str(outcome.folder))
    summary = assert_current("n_selected")
    assert summary.data.tags["mine"] == "keep me"
    assert summary.data.params["command"].endswith("stats.metric=n_selected")
    assert job.info.run_id in ids(store)


@pytest.mark.slow
def test_the_summarys_command_has_the_level_of_its_verdict(quick, store):
    quick.run(*PAIR)
    quick.run(*PAIR, "stats.alpha=0.5")
    summary = by_name(store)[1]["summary"]
    assert summary.data.tags["benchbed.alpha"] == "0.5"
    assert summary.data.params["command"].endswith("stats.alpha=0.5")
    assert latest_links(TrackingStore(str(store)))["Summary"].endswith(summary.info.run_id)


@pytest.mark.slow
def test_a_job_that_lost_splits_is_marked_in_its_name_and_in_the_summary(quick, store):
    words = ("-m", "method=probe.py", "method.fault=null,die", "dataset=wine", "protocol.repeats=6")
    lost = quick.run(*words, status=1).results["status"].eq("failed").sum()
    assert 0 < lost < 6
    found = by_name(store)[1]
    assert found[f"* probe[fault=die] on wine (of 6 splits, {lost} failed)"].info.status == "FAILED"
    assert sum(name.startswith("*") for name in found) == 1
    assert f"{lost} failed. The scores of" in found["summary"].data.tags["benchbed.conclusion"]


@pytest.mark.slow
def test_a_repeated_command_adds_no_copies_and_a_changed_one_adds_runs(quick, store):
    quick.run(*PAIR)
    first = ids(store)
    quick.run(*PAIR, "metrics=[f1_macro]")
    assert ids(store) == first
    client, found = by_name(store)
    job = found["probe[keep=1] on wine"]
    assert "f1_macro" in job.data.metrics
    assert len(client.get_metric_history(job.info.run_id, "split.accuracy")) == 2
    with (quick.folder / "probe.py").open("a") as plugin:
        plugin.write("CHANGED = True\n")
    quick.run(*PAIR)
    assert len(ids(store) - first) == len(first) == 3 == len(ids(store) & first)


@pytest.mark.slow
def test_the_links_follow_the_command_that_was_sent_last(quick, store):
    quick.run(*PAIR)
    first = latest_links(TrackingStore(str(store)))
    quick.run(*PAIR, "seed=1")
    assert latest_links(TrackingStore(str(store)))["Comparison"] != first["Comparison"]
    quick.run(*PAIR)
    assert latest_links(TrackingStore(str(store))) == first


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
@pytest.mark.slow
def test_the_store_survives_a_renamed_or_copied_folder(quick, store, move):
    old, new = quick.folder / "old", quick.folder / "new é%"
    old.mkdir()
    quick.run(*ONE, f"tracking.uri={store.rename(old / store.name)}")
    move(old, new)
    quick.run(*ONE, "seed=1", f"tracking.uri={new / store.name}")
    shutil.rmtree(old, ignore_errors=True)
    client, found = runs(new / store.name)
    assert len(found) == 2
    for run in found:
        assert artifact(client, run, "results.csv").read_text().startswith("method,")


@pytest.mark.parametrize(
    ("server", "uri"),
    [
        ("refuses", "http://me@srv:{quoted}@127.0.0.1:{port}"),
        ("is silent", "http://me:{quoted}@127.0.0.1:{port}"),
        ("refuses", "postgresql+psycopg2://127.0.0.1:{port}/runs?password={password}"),
    ],
)
@pytest.mark.slow
def test_an_unreachable_store_costs_a_warning_and_shows_no_password(
    quick, store, server, uri, monkeypatch
):
    monkeypatch.setattr("benchbed.tracking.store.FIRST_ANSWER_SECONDS", 1)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if server == "is silent":
            held.listen()
        uri = uri.format(password=PASSWORD, quoted="hun%2Fter2", port=held.getsockname()[1])
        outcome = quick.run(*ONE, f"tracking.uri={uri}")
        failed = quick.run("ui", f"tracking.uri={uri}", status=2)
    assert "benchbed track" in outcome.err
    assert outcome.results["status"].eq("ok").all()
    for _ in range(2):
        quick.run("track", str(outcome.folder))
        assert len(ids(store)) == 1
    assert_no_password(quick.folder, outcome.out, outcome.err, failed.err)


@pytest.mark.slow
def test_a_password_in_an_old_folder_is_neither_sent_nor_rebuilt(bench, store):
    folder = bench.run(*ONE, "tracking.uri=none").folder
    uri = f"postgresql://me@srv:{PASSWORD}@127.0.0.1/runs"
    study = json.loads(gzip.decompress((folder / "study.json.gz").read_bytes()))
    study["commands"] = [f"python -m benchbed tracking.uri={uri}"]
    study["config"]["tracking"]["uri"] = uri
    (folder / "study.json.gz").write_bytes(gzip.compress(json.dumps(study).encode()))
    (folder / "report.html").write_text(uri)
    tracked = bench.run("track", str(folder))
    assert "hold a password" in tracked.err
    assert len(ids(store)) == 1
    rebuilt = bench.run("report", str(folder))
    assert_no_password(bench.folder, tracked.out, tracked.err, rebuilt.out)
    assert "me%40srv:***@" in load_study(folder).commands[0]


def test_the_users_own_files_are_not_sent(quick, store):
    for name in ("private.csv", "tables/private.tex"):
        (quick.folder / "mine" / name).parent.mkdir(exist_ok=True)
        (quick.folder / "mine" / name).write_text("mine")
    quick.run(*ONE, "out=mine")
    sent = {path.name for path in quick.folder.glob("mlartifacts/**/*.*")}
    assert sent == {"results.csv", "features.csv", "summary.json"}


def test_the_filters_in_the_manual_are_accepted(store):
    manual = (Path(__file__).parents[2] / "docs" / "mlflow.md").read_text()
    filters = [line.strip() for line in manual.splitlines() if line.startswith("    params.")]
    client = runs(store)[0]
    run = client.create_run("0", tags={"benchbed.kind": "job"}).info.run_id
    client.log_param(run, "dataset", "xor")
    client.log_param(run, "method", "agl[top_k=3]")
    client.log_metric(run, "fdr", 0.1)
    assert [len(client.search_runs(["0"], each)) for each in filters] == [1, 1]


def test_a_failed_job_is_a_failed_run(quick, store):
    quick.run(*ONE, "method.fault=raise", status=1)
    (run,) = runs(store)[1]
    assert (run.info.status, run.data.metrics["n_failed"]) == ("FAILED", 2)


def test_a_half_sent_run_is_completed(quick, store):
    outcome = quick.run(*ONE)
    client, (run,) = runs(store)
    client.update_run(run.info.run_id, status="RUNNING")
    shutil.rmtree("mlartifacts")
    quick.run("track", str(outcome.folder))
    (run,) = runs(store)[1]
    assert run.info.status == "FINISHED"
    assert artifact(client, run, "summary.json").exists()


def test_a_deleted_experiment_does_not_stop_tracking(quick, store):
    client = runs(store)[0]
    client.delete_experiment(client.create_experiment("benchbed"))
    quick.run(*ONE)
    assert len(ids(store)) == 1


def test_options_after_a_sqlite_path_are_not_part_of_its_name(quick, store):
    quick.run(*ONE, "tracking.uri=sqlite:///mlflow.db?timeout=30")
    assert len(ids(store)) == 1
    assert not list(quick.folder.glob("*timeout*"))
    assert TrackingStore("sqlite:////a?b/c?.db?timeout=3").address.endswith("b/c%3F.db?timeout=3")


@pytest.mark.parametrize(("given", "name"), [("benchbed", "/Shared/benchbed"), ("/a/b", "/a/b")])
def test_databricks_gets_an_absolute_experiment_name(given, name):
    made, experiment = {}, SimpleNamespace(lifecycle_stage="active", experiment_id="7")
    stand_in = SimpleNamespace(
        get_experiment_by_name=lambda name: experiment if name in made else None,
        create_experiment=made.__setitem__,
    )
    assert TrackingStore("databricks").experiment_id(stand_in, given) == "7"
    assert made == {name: None}


@pytest.mark.slow
def test_commands_at_once_share_a_new_store_without_hard_links(quick, monkeypatch):
    monkeypatch.delattr(os, "link")
    path = quick.folder / "odd ?%20 é" / "new.db"
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(8)

    def command(number):
        barrier.wait()
        words = (*ONE, f"seed={number % 4}", "n_jobs=1", f"out=eight{number}")
        quick.run(*words, f"tracking.uri=sqlite:///{path}")

    processes = [context.Process(target=command, args=(number,)) for number in range(8)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 8
    assert [run.info.status for run in runs(path)[1]] == ["FINISHED"] * 4
    assert [each.name for each in quick.folder.glob("odd*")] == [path.parent.name]
    assert not list(path.parent.glob(".*"))


@contextmanager
def slow_link(port, seconds):
    """A proxy to that port, which holds back the answer to the upload of a report."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            connection = HTTPConnection("127.0.0.1", port)
            connection.request(self.command, self.path, body, dict(self.headers))
            response = connection.getresponse()
            if self.command == "PUT" and self.path.endswith("report.html"):
                proxy.delayed += 1
                time.sleep(seconds)
            self.send_response(response.status)
            self.end_headers()
            self.wfile.write(response.read())

        do_GET = do_POST = do_PUT = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.delayed = 0
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


@pytest.mark.slow
def test_a_real_server_takes_a_sweep_with_a_slow_upload(bench, store):
    port = free_port()
    command = [sys.executable, "-m", "benchbed.tracking.server", "server", "--workers", "1"]
    command += ["--port", str(port), "--backend-store-uri", f"sqlite:///{store}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE), slow_link(port, seconds=6) as proxy:
        bench.wait_for(lambda: answers(port))
        address = f"127.0.0.1:{proxy.server_port}"
        uri = f"tracking.uri=http://me:hunter2@{address}"
        outcome = bench.run(*PAIR, uri)
        assert "not sent" not in outcome.err
        bench.run("track", str(outcome.folder), uri)
        assert proxy.delayed == 1
        client, found = by_name(f"http://127.0.0.1:{port}")
        assert [run.info.status for run in found.values()] == ["FINISHED"] * 3
        assert found["summary"].info.artifact_uri.startswith("mlflow-artifacts:")
        report = artifact(client, found["summary"], "report.html")
        assert report.read_bytes() == (outcome.folder / "report.html").read_bytes()
        links = bench.run("ui", uri).out
        assert f"Comparison: http://{address}/#/experiments/" in links
    assert_no_password(bench.folder, outcome.out, links)


@pytest.fixture
def postgresql():
    """A cluster of the test's own on loopback, which asks for the password."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        pytest.skip("needs Debian's postgresql")
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *words):
            subprocess.run(
                [programs / program, "-D", "data", *words], check=True, cwd=folder, user=user
            )

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        run(
            "initdb",
            "-U",
            "me@srv",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--no-sync",
            "-E",
            "UTF8",
        )
        run("pg_ctl", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''", "start")
        yield f"postgresql+psycopg2://me@srv:{PASSWORD}@127.0.0.1:{port}/postgres"
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.mark.slow
def test_a_store_in_postgresql_takes_a_sweep_and_shows_no_password(bench, postgresql, monkeypatch):
    outcome = bench.run(*PAIR, f"tracking.uri={postgresql}")
    first = ids(postgresql)
    bench.run("track", str(outcome.folder), f"tracking.uri={postgresql}")
    client, found = by_name(postgresql)
    assert len(found) == 3
    assert ids(postgresql) == first
    assert artifact(client, found["summary"], "report.html").exists()
    wrong = postgresql.replace("ter2", "ter22")
    refused = bench.run("track", str(outcome.folder), f"tracking.uri={wrong}", status=1)
    assert "password authentication failed" in refused.err

    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgresql)
    ui, links = start_ui(bench)
    servers = psutil.Process(ui.pid).children(recursive=True)
    commands = [word for process in servers for word in process.cmdline()]
    assert "--port" in commands
    assert_no_password(bench.folder, outcome.out, refused.err, *links.values(), *commands)
    ui.kill()
    bench.wait_for(lambda: not answers(int(commands[commands.index("--port") + 1])))


@pytest.mark.slow
def test_the_links_open_on_the_comparison_and_ui_ends_with_its_terminal(bench, store):
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    bench.run(*SWEEP)
    ui, links = start_ui(bench)
    assert links["Runs"].startswith("http://127.0.0.1:")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        context = browser.new_context(viewport={"width": 1280, "height": 900})
        context.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
        expect.set_options(timeout=120_000)
        page = context.new_page()
        page.goto(links["Comparison"])
        cards = page.get_by_test_id("experiment-view-compare-runs-card")
        # Wine has no known truth, so its jobs have no bar for FDR.
        for card, (metric, bars) in enumerate([("accuracy", 6), ("fdr", 3)]):
            expect(cards.nth(card).get_by_title(metric, exact=True)).to_be_in_viewport()
            expect(cards.nth(card).locator(".barlayer .point")).to_have_count(bars)
        expect(page.get_by_text("probe[keep=3] on xor").first).to_be_in_viewport()
        page.close()
        page = context.new_page()
        page.goto(links["Runs"])
        expect(page.get_by_text("summary", exact=True)).to_be_visible()
        expect(page.get_by_text("wine (").first).to_be_visible()
        page.goto(links["Report"])
        report = page.frame_locator("iframe")
        report.locator("nav").get_by_text("Selection and cost").click()
        expect(report.get_by_role("heading", name="Selection and cost")).to_be_in_viewport()
    servers = psutil.Process(ui.pid).children(recursive=True)
    ui.send_signal(signal.SIGHUP)
    assert ui.wait(timeout=60) == 0
    assert servers
    assert not [each for each in servers if each.is_running() and each.status() != "zombie"]
