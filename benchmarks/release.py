"""Release 0.1.0, from git, for the benchmarks that compare with it."""

import io
import subprocess
import tarfile
from pathlib import Path

RELEASE = "c568fbb"


def unpack_release(folder: Path) -> None:
    words = ["git", "archive", RELEASE]
    archive = subprocess.run(words, cwd=Path(__file__).resolve().parents[1], stdout=subprocess.PIPE)
    if archive.returncode:
        raise SystemExit(f"This needs a clone that holds the commit {RELEASE}.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
