"""`dataset=openml`, against a stand-in for OpenML on loopback."""

import hashlib
import json
import shutil
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import pytest

from benchbed.errors import UserError
from benchbed.plugins.datasets.openml import openml

COLUMNS = {"row": "numeric", "size": "numeric", "colour": "{red,blue}", "label": "{good,bad}"}


def pages(number, sparse=False, targets=("label",), **details):
    """What OpenML serves for one table of 60 rows, by path."""
    rows = [
        (
            at,
            "?" if at == 5 and not sparse else at % 7,
            ("red", "blue")[at % 2],
            ("good", "bad")[at % 7 > 3],
        )
        for at in range(60)
    ]
    lines = [",".join(map(str, row)) for row in rows]
    if sparse:
        lines = ["{" + ",".join(f"{j} {cell}" for j, cell in enumerate(row)) + "}" for row in rows]
    head = ["@relation t", *(f"@attribute {name} {kind}" for name, kind in COLUMNS.items())]
    arff = "\n".join([*head, "@data", *lines, ""]).encode()
    description = {
        **{
            "name": "paint",
            "version": "2",
            "status": "active",
            "description": "",
            "licence": "CC0",
        },
        "format": "Sparse_ARFF" if sparse else "ARFF",
        "url": f"https://www.openml.org/data/{number}.arff",
        "md5_checksum": hashlib.md5(arff).hexdigest(),
    }
    features = [
        {
            **{"index": str(at), "name": name, "is_ignore": "false"},
            "data_type": "numeric" if kind == "numeric" else "nominal",
            "is_target": json.dumps(name in targets),
            "is_row_identifier": json.dumps(name == "row"),
            "number_of_missing_values": str(int(name == "size" and not sparse)),
        }
        for at, (name, kind) in enumerate(COLUMNS.items())
    ]
    answers = {
        f"{number}": {"data_set_description": description | details},
        f"features/{number}": {"data_features": {"feature": features}},
        f"qualities/{number}": {},
    }
    served = {f"/api/v1/json/data/{path}": json.dumps(a).encode() for path, a in answers.items()}
    return served | {f"/data/{number}.arff": arff}


@pytest.fixture(autouse=True)
def served(monkeypatch, tmp_path):
    """Every request of urllib goes to the stand-in. A number in place of a page is its status."""
    served = pages(1) | pages(2, sparse=True)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = served.get(self.path, 412)
            self.send_response(page if isinstance(page, int) else 200)
            self.end_headers()
            self.wfile.write(b"" if isinstance(page, int) else page)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    class ToLoopback(urllib.request.BaseHandler):
        def default_open(self, request):
            path = urlsplit(request.full_url).path
            return direct.open(f"http://127.0.0.1:{server.server_port}{path}")

    urllib.request.install_opener(urllib.request.build_opener(ToLoopback))
    monkeypatch.setenv("BENCHBED_CACHE", str(tmp_path / "downloads"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield served
    urllib.request.install_opener(None)
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("number", [1, 2], ids=["dense", "sparse"])
def test_a_table_has_its_types_target_and_credit(number):
    data = openml(number)
    assert (list(data.X), data.target, data.task) == (["size", "colour"], "label", "binary")
    assert data.X["colour"][:2].tolist() == ["red", "blue"]
    assert np.array_equal(data.y == "bad", np.arange(60) % 7 > 3)
    assert data.X["size"].isna().sum() == (number == 1)
    assert "paint, version 2. Its licence is 'CC0'" in data.notes[0]


def test_another_target_may_be_named():
    data = openml(2, target="size")
    assert (list(data.X), data.task) == (["colour", "label"], "regression")


def test_the_cache_and_a_copy_of_it_need_no_server(served, tmp_path):
    first = openml(1)
    served.clear()
    assert openml(1).X.equals(first.X)
    shutil.move(tmp_path / "downloads", tmp_path / "mirror")
    assert openml(1, data_dir=str(tmp_path / "mirror")).X.equals(first.X)


def test_what_openml_says_against_a_table_is_a_note(served):
    served |= pages(3, status="deactivated")
    assert "issues have been found" in openml(3).notes[1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "dataset.id=31"),
        ({"id": "credit-g"}, "whole number"),
        ({"id": 9}, "not found"),
        ({"id": 1, "target": "lable"}, "Could not find"),
        ({"id": 3}, "Choose one with dataset.target"),
        ({"id": 4}, "checksum"),
        ({"id": 5}, "could not be downloaded: Service Unavailable"),
    ],
)
def test_a_fault_is_named(served, monkeypatch, keys, message):
    served |= pages(3, targets=()) | pages(4, md5_checksum="0") | {"/api/v1/json/data/5": 503}
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(UserError, match=message):
        openml(**keys)


@pytest.mark.slow
def test_each_id_of_a_sweep_is_a_data_set_of_its_own(quick):
    words = ("method=probe.py", "method.keep=1,2", "protocol.repeats=1", "n_jobs=1")
    outcome = quick.run("-m", "dataset=openml", "dataset.id=1,2", *words)
    summary = json.loads((outcome.folder / "summary.json").read_text())
    assert summary["friedman"]["datasets"] == ["openml[id=1]", "openml[id=2]"]
