"""Starting MLflow's UI on loopback, with links to the latest runs."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time

from benchbed import tracking
from benchbed.cli.tracker import without_password
from benchbed.errors import UserError
from benchbed.loading.targets import describe

HOST = "127.0.0.1"
DEFAULT_PORT = 5000


def serve(uri: str, port: int | None) -> int:
    try:
        links = tracking.latest_links(uri)
    except Exception as error:
        raise UserError(f"MLflow at {without_password(uri)}: {describe(error)}") from error
    if uri.startswith(("http://", "https://")):
        _show(without_password(uri).rstrip("/"), links)
        return 0
    port = _free_port(port)
    command = [sys.executable, "-m", "mlflow", "ui", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", tracking.store_address(uri)]
    print("Starting MLflow's UI...", flush=True)
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
            if server.poll() is None:
                _show(f"http://{HOST}:{port}", links)
                print("Ctrl-C stops it.", flush=True)
            server.wait()
        except KeyboardInterrupt:
            return 0
        finally:
            _stop(server)
        log.seek(0)
        raise UserError(f"MLflow's UI stopped. Its last words:\n{log.read()[-1500:]}")


def _show(address: str, links: dict[str, str]) -> None:
    for title, link in links.items():
        print(f"{title}: {address}{link}", flush=True)


def _stop(server: subprocess.Popen[bytes]) -> None:
    """MLflow's command starts the server as a child of its own."""
    if sys.platform == "win32":
        server.terminate()
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
    server.wait()


def _free_port(wanted: int | None) -> int:
    """The default port gives way to any free one; a port that was asked for does not."""
    if wanted is not None and (type(wanted) is not int or not 0 < wanted < 65536):
        raise UserError(f"port is a number from 1 to 65535, not {wanted!r}.")
    for port in (wanted,) if wanted else (DEFAULT_PORT, 0):
        with contextlib.suppress(OSError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise UserError(f"Port {wanted} is in use. Choose another with port=N.")


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
