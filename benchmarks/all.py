"""`make bench`: every speed benchmark in one run, written into docs/measurements/speed.md."""

import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from table import HEADER

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "measurements" / "speed.md"
COMMANDS = (
    *("long_tables.py", "reading.py long", "scaling.py", "peers.py"),
    *("sparse_tables.py speed growth", "commands.py", "engine.py", "ellipsoid.py", "harness.py"),
)
START, END = "<!-- make bench writes from here -->", "<!-- to here -->"


def hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu_info.read_text() if cpu_info.exists() else "")
    processor = named[1] if named else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, Python {platform.python_version()}"


def measure(command: str) -> list[str]:
    """In a process of its own, so that one benchmark's threads and imports miss the next."""
    script, *sections = command.split()
    words = [sys.executable, str(HERE / script), *sections]
    output = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = output.partition(HEADER)[2].strip().splitlines()
    print(*rows, sep="\n", flush=True)
    return rows


if __name__ == "__main__":
    print(HEADER)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BENCH_YARDSTICKS"] = folder
        rows = [*HEADER.splitlines(), *(row for command in COMMANDS for row in measure(command))]
    # The last column holds the developers' targets.
    table = "\n".join(row.rsplit("|", 2)[0] + "|" for row in rows)
    page = PAGE.read_text()
    before, after = page.partition(START)[0], page.partition(END)[2]
    PAGE.write_text(f"{before}{START}\nMeasured on {hardware()}.\n\n{table}\n{END}{after}")
