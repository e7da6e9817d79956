import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

#: A quick method whose faults can be switched on without changing its cells' keys.
PROBE = """
import os, pathlib, signal, sys, time
import numpy as np
from sklearn.base import BaseEstimator

class Probe(BaseEstimator):
    def __init__(self, keep=2, fault=None, random_state=None):
        self.keep, self.fault, self.random_state = keep, fault, random_state

    def fit(self, X, y):
        with open("fits.log", "a") as log:
            log.write(f"{os.getpid()}\\n")
        count = len(pathlib.Path("fits.log").read_text().split())
        if pathlib.Path("stall").exists() and count > 4:
            time.sleep(120)
        if self.fault == "raise":
            raise RuntimeError("the probe broke")
        if self.fault == "exit":
            sys.exit(3)
        if self.fault == "die" and self.random_state % 2:
            os.kill(os.getpid(), signal.SIGKILL)
        noise = np.random.default_rng(self.random_state).random(X.shape[1])
        self.scores_ = np.abs(X.T @ (y - y.mean())) / len(y) + 0.05 * noise
        self.coef_ = np.linalg.lstsq(X * self.get_support(), y - y.mean())[0]
        self.mean_, self.top_ = y.mean(), y.max()
        return self

    def get_support(self):
        return self.scores_ > np.sort(np.r_[-1, self.scores_])[-self.keep - 1]

    def predict(self, X):
        return np.clip(np.round(X @ self.coef_ + self.mean_), 0, self.top_)
"""


def pytest_configure(config):
    """Workers that each start a BLAS thread for every core slow small fits up to a hundredfold."""
    if getattr(config.option, "numprocesses", None):
        for name in "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS":
            os.environ.setdefault(name, "1")


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    folder: Path

    def table(self, name):
        return pd.read_csv(self.folder / name, dtype={"feature": str})

    @property
    def results(self):
        return self.table("results.csv")

    @property
    def frequency(self):
        return self.table("features.csv").set_index("feature")["frequency"]

    @property
    def findings(self):
        """What must not depend on how the cells came to be computed."""
        return self.results.drop(columns=["fit_seconds", "cpu_seconds", "peak_memory_mb", "reused"])


class Workspace:
    def __init__(self, folder, capture):
        self.folder, self.capture = folder, capture
        self.started = []
        self.commands = 0
        #: Words to put before a started command.
        self.prefix = []

    def _words(self, words):
        self.commands += 1
        out = f"out{self.commands}"
        is_job = "=" in words[0] or words[0].startswith("-")
        out = next((word[4:] for word in words if word.startswith("out=")), out)
        return [f"out={out}", *words] if is_job else list(words), self.folder / out

    def run(self, *words, status=0):
        """In this process."""
        from benchbed.cli.main import main  # The engine's tests need no command line.

        words, folder = self._words(words)
        handler = signal.getsignal(signal.SIGTERM)
        code = main(words)
        signal.signal(signal.SIGTERM, handler)
        outcome = Outcome(code, *self.capture.readouterr(), folder)
        assert code == status, outcome.err
        assert "Traceback" not in outcome.err
        return outcome

    def start(self, *words):
        """As a process that leads its own group, as under a shell."""
        process = subprocess.Popen(
            [*self.prefix, sys.executable, "-m", "benchbed", *self._words(words)[0]],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.started.append(process)
        return process

    def fits(self):
        log = self.folder / "fits.log"
        return log.read_text().split() if log.exists() else []

    def records(self):
        return sorted((self.folder / "outputs" / "cache").glob("*/*.json.gz"))

    @staticmethod
    def wait_for(condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.05)


@pytest.fixture
def bench(tmp_path, monkeypatch, capfd):
    """An empty folder to run commands in, with probe.py and no tracking."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "none")
    monkeypatch.setenv("BENCHBED_CACHE", str(tmp_path / "downloads"))
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("BENCHBED_DATA", raising=False)
    (tmp_path / "probe.py").write_text(PROBE)
    workspace = Workspace(tmp_path, capfd)
    yield workspace
    for process in workspace.started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
        process.communicate()


@pytest.fixture
def quick(bench, monkeypatch):
    """The same, without drawing the report."""
    monkeypatch.setattr("benchbed.report.page.write_report", lambda study, out: None)
    return bench


@pytest.fixture(scope="session")
def shared_data():
    """The local mirror of the public data sets."""
    if not SHARED_DATA.is_dir():
        pytest.skip("no mirror of the public data sets at ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def pdflatex():
    """Compiles a file, and returns what its log says of boxes that do not fit, and of labels."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs Debian's texlive-latex-base and texlive-latex-recommended")

    def run(path, passes=1):
        words = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
        for _ in range(passes):
            done = subprocess.run(words, cwd=path.parent, capture_output=True, check=False)
            log = done.stdout.decode(errors="replace")
            assert done.returncode == 0, log[-2000:]
        faults = ("Overfull", "Float too large", "multiply defined", "undefined")
        return [line for line in log.splitlines() if any(fault in line for fault in faults)]

    return run
