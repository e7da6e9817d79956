import hashlib
import io
import multiprocessing
import shutil
import ssl
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchbed.data.download import fetch, transfer, verified_files
from benchbed.data.download.manifest import File, Manifest, Source
from benchbed.errors import UserError

CONTENT = b"1,2,3\n" * 50_000
CHECKSUMS = [hashlib.sha256(CONTENT).hexdigest()]


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member in members:
            archive.writestr(member, CONTENT)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested.append(self.path)
        if self.path == "/silent":
            self.server.closing.wait(10)
            return
        if self.path == "/down" or (self.path == "/busy" and len(self.server.requested) < 3):
            self.send_error(502 if len(self.server.requested) % 2 else 429)
            return
        body = {
            "/busy": CONTENT,
            "/good": CONTENT,
            "/cut": CONTENT,
            "/wrong": b"<html>Please sign in</html>",
            "/both.zip": zipped("in/a.csv", "b.csv"),
        }.get(self.path)
        if body is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if self.path == "/cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requested, server.closing = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCHBED_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(transfer, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("BENCHBED_DATA", raising=False)
    return tmp_path / "cache" / "toy"


def toy(*parts):
    return Manifest("toy", "Toy", "toy", [[file] for file in parts], "Nobody", "CC0")


def served(server, *paths, member=None, name="a.csv"):
    return File(name, CHECKSUMS, [Source(server.url + path, member) for path in paths])


def put(folder, content):
    folder.mkdir(parents=True)
    (folder / "a.csv").write_bytes(content)
    return folder / "a.csv"


def test_a_file_is_downloaded_once(server, cache):
    manifest = toy(served(server, "/good"))
    assert verified_files(manifest) == verified_files(manifest) == [cache / "a.csv"]
    assert (cache / "a.csv").read_bytes() == CONTENT
    assert server.requested == ["/good"]


def test_parts_share_one_download_of_their_archive(server):
    first = served(server, "/both.zip", member="in/a.csv")
    second = served(server, "/both.zip", member="b.csv", name="b.csv")
    assert [path.read_bytes() for path in verified_files(toy(first, second))] == [CONTENT, CONTENT]
    assert server.requested == ["/both.zip"]


def test_the_next_source_is_tried(server):
    [path] = verified_files(toy(served(server, "/absent", "/down", "/wrong", "/cut", "/good")))
    assert path.read_bytes() == CONTENT
    assert server.requested == ["/absent", *["/down"] * 4, "/wrong", "/cut", "/good"]


def test_a_busy_server_is_asked_again(server):
    [path] = verified_files(toy(served(server, "/busy")))
    assert path.read_bytes() == CONTENT


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl on the PATH")
def test_a_bad_certificate_is_named_with_a_remedy_that_works(server, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.url = server.url.replace("http", "https")
    with pytest.raises(UserError, match="no secure"):
        verified_files(toy(served(server, "/good")))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with pytest.raises(UserError, match=r"certificate .*self.signed.*REQUESTS_CA_BUNDLE"):
        verified_files(toy(served(server, "/good")))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    assert verified_files(toy(served(server, "/good")))[0].read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "member", "cause"),
    [
        ("/absent", None, "404"),
        ("/down", None, "429"),
        ("/wrong", None, "wrong SHA-256"),
        ("/cut", None, "IncompleteRead"),
        ("/silent", None, "no answer"),
        ("/wrong", "a.csv", "not a zip"),
        ("/both.zip", "c.csv", "no item named"),
    ],
)
def test_a_failure_says_why_and_what_to_do(server, cache, monkeypatch, path, member, cause):
    if path == "/silent":
        monkeypatch.setattr(transfer, "TIMEOUT", 0.1)
    with pytest.raises(UserError, match=cause) as error:
        verified_files(toy(served(server, path, member=member)))
    assert f"Get it from {server.url}{path}" in str(error.value)
    assert f"save it as {cache / 'a.csv'}" in str(error.value)
    assert list(cache.iterdir()) == []


def test_the_mirror_comes_first_and_the_argument_before_the_variable(
    server, cache, tmp_path, monkeypatch
):
    manifest = toy(served(server, "/good"))
    cached = put(cache, CONTENT)
    first, second = (put(tmp_path / name / "toy", CONTENT) for name in ("first", "second"))
    monkeypatch.setenv("BENCHBED_DATA", str(tmp_path / "second"))
    assert verified_files(manifest, tmp_path / "first") == [first]
    assert verified_files(manifest) == [second]
    assert verified_files(manifest, tmp_path / "absent") == [cached]
    assert server.requested == []


def test_a_corrupt_file_in_the_mirror_is_reported_and_left_alone(server, tmp_path):
    path = put(tmp_path / "toy", b"edited")
    with pytest.raises(UserError, match=r"(?s)corrupt.*Get it from.*save it as"):
        verified_files(toy(served(server, "/good")), tmp_path)
    assert path.read_bytes() == b"edited"


def test_a_corrupt_file_in_the_cache_is_replaced_or_reported(server, cache):
    path = put(cache, b"edited")
    with pytest.raises(UserError, match="corrupt"):
        verified_files(toy(served(server, "/absent")))
    verified_files(toy(served(server, "/good")))
    assert path.read_bytes() == CONTENT


def test_an_unwritable_cache_names_its_variable(server, cache):
    cache.parent.write_text("a file where the folder should be")
    with pytest.raises(UserError, match="BENCHBED_CACHE"):
        verified_files(toy(served(server, "/good")))


@pytest.mark.slow
def test_processes_may_download_at_once(server, cache):
    with multiprocessing.get_context("spawn").Pool(3) as pool:
        found = pool.map(verified_files, [toy(served(server, "/good"))] * 6, chunksize=1)
    assert found == [[cache / "a.csv"]] * 6
    assert [path.read_bytes() for path in cache.iterdir()] == [CONTENT]


def test_fetch_fills_the_cache_from_the_mirror(server, cache, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "benchbed.data.download.cache.read_manifest", lambda _: toy(served(server, "/good"))
    )
    put(tmp_path / "toy", CONTENT)
    assert fetch("toy", tmp_path) == fetch("toy") == [cache / "a.csv"]
    assert (cache / "a.csv").read_bytes() == CONTENT
    assert server.requested == []


def test_fetch_suggests_the_nearest_name():
    with pytest.raises(UserError, match="Did you mean 'divorce'"):
        fetch("divorse")
