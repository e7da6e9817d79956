import gzip
import json
import os
import re
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import pytest
import yaml

from benchbed.model import load


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_command_python_and_mlflows_server_predict_alike(quick, table, monkeypatch):
    table().to_csv("old.csv", index=False)
    new = table(n_rows=20, seed=1).drop(columns="y")
    new.to_csv("new.csv", index=False)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{quick.folder / 'mlflow.db'}")
    words = ["dataset=file", "dataset.path=old.csv", "dataset.target=y", "method=svm", "n_jobs=1"]
    folder = quick.run(*words, "protocol.repeats=2").folder
    expected = load(folder).predict(new)
    assert quick.start("predict", str(folder), "new.csv", "out=p.csv").wait() == 0
    pd.testing.assert_frame_equal(pd.read_csv("p.csv"), expected)

    [description] = quick.folder.glob("mlartifacts/**/MLmodel")
    signature = yaml.safe_load(description.read_text())["signature"]
    assert [each["name"] for each in json.loads(signature["inputs"])] == load(folder).features
    assert [each["name"] for each in json.loads(signature["outputs"])] == list(expected)
    assert not list(description.parent.rglob("*.pkl"))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    uri = f"runs:/{description.parents[2].name}/model"
    serve = ["models", "serve", "-m", uri, "--env-manager", "local", "-h", "127.0.0.1"]
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"  # noqa: PTH120
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", *serve, "-p", str(port)],
        env={**os.environ, "PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"},
        start_new_session=True,
    )
    try:
        quick.wait_for(lambda: server.poll() is not None or is_listening(port))
        address, served = f"http://127.0.0.1:{port}/invocations", []
        records = json.loads(new.to_json(orient="records"))
        for payload in (
            {"dataframe_split": json.loads(new.to_json(orient="split"))},
            {"dataframe_records": [row | {"age": f"{row['age']} "} for row in records]},
            {"inputs": {name: [row[name] for row in records] for name in new}},
            {"instances": records},
        ):
            body = json.dumps(payload).encode()
            request = Request(address, body, {"Content-Type": "application/json"})
            with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
                served.append(pd.DataFrame(json.load(response)["predictions"]))
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()
    for each in served:
        pd.testing.assert_frame_equal(each, expected)


@pytest.mark.slow
def test_nothing_of_the_rows_is_stored_or_sent_unasked(bench, table, monkeypatch):
    frame = table().astype({"noise": object})
    frame.loc[3, "noise"] = "Jo Private"
    (bench.folder / "old.csv").write_text("Patients of Dr Secret\n" + frame.to_csv(index=False))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{bench.folder / 'mlflow.db'}")
    words = ["dataset=file", "dataset.path=old.csv", "dataset.target=y", "method=svm", "n_jobs=1"]
    outcome = bench.run(*words, "protocol.repeats=2", "dataset.model=findings")
    assert all(each in outcome.err for each in ("Jo Private", "Dr Secret", "log_rows=true"))
    sent = [path for path in bench.folder.glob("mlartifacts/**/*") if path.is_file()]
    assert {"report.html", "model.zip"} & {path.name for path in sent} == {"report.html"}
    for path in *sent, bench.folder / "mlflow.db", *outcome.folder.glob("*.*"):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not re.search(b"Jo Private|Dr Secret", content), path
    bench.run("track", str(outcome.folder), "tracking.log_rows=true")
    assert list(bench.folder.glob("mlartifacts/**/MLmodel"))
