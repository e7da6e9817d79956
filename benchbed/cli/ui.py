"""Starting MLflow's UI on loopback, with links to the latest runs."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from urllib.parse import urlsplit

from benchbed.errors import UserError
from benchbed.loading.targets import describe
from benchbed.secrets import hide_in_address, hide_in_message
from benchbed.terminal_text import printable
from benchbed.tracking.links import latest_links
from benchbed.tracking.store import TrackingStore

HOST = "127.0.0.1"
DEFAULT_PORT = 5000


def serve(uri: str, port: int | None) -> int:
    if uri.lower() == "none":
        raise UserError("Tracking is turned off (none). Name a store with tracking.uri=URI.")
    store = TrackingStore(uri)
    if store.is_server and port is not None:
        raise UserError("port is for a UI that benchbed starts, and a server has its own. Omit it.")
    try:
        links = latest_links(store)
    except Exception as error:
        problem = hide_in_message(describe(error), [uri])
        raise UserError(f"MLflow at {hide_in_address(uri)}: {problem}") from None
    if store.is_server:
        parts = urlsplit(uri)
        _show(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}", links)
        return 0
    port = _free_port(port)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    command = [sys.executable, "-m", "benchbed.tracking.server", "ui", "--workers", "1"]
    print("Starting MLflow's UI...", flush=True)
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            [*command, "--host", HOST, "--port", str(port)],
            # Other users can read a command line, but not an environment.
            env=os.environ | {"MLFLOW_BACKEND_STORE_URI": store.address},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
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
            server.communicate()  # Closes its input, which ends it.
        log.seek(0)
        output = hide_in_message(log.read(), [uri])[-1500:]
        raise UserError(f"MLflow's UI stopped. Server output:\n{output}")


def _show(address: str, links: dict[str, str]) -> None:
    for title, link in links.items():
        print(printable(f"{title}: {address}{link}"), flush=True)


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
