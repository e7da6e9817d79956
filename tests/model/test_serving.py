import json
import os
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import pytest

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
        body = json.dumps({"dataframe_split": json.loads(new.to_json(orient="split"))}).encode()
        address = f"http://127.0.0.1:{port}/invocations"
        request = Request(address, body, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            served = pd.DataFrame(json.load(response)["predictions"])
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()
    pd.testing.assert_frame_equal(served, expected)
