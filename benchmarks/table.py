"""What the benchmarks share: timing work side by side, and printing a table of the results."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

#: The work, what was measured, and the target.
Row = tuple[str, str, str]
Sections = Mapping[str, Callable[[], Iterable[Row]]]
HEADER = "| Work | Measured | Target |\n|---|---|---|"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(*works: Callable[[], object], rounds: int = 7) -> list[float]:
    """Each work's least seconds. They take turns, so that a slow spell of the machine hits all."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [min(each) for each in zip(*times, strict=True)]


def timed(command: list[str], folder: Path | str) -> tuple[float, float]:
    """Wall seconds, and the peak megabytes of its largest process."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(sections: Sections) -> None:
    """Print the sections that the command line names, or all."""
    if unknown := set(sys.argv[1:]) - set(sections):
        raise SystemExit(f"No section {', '.join(unknown)}. Choose from: {', '.join(sections)}.")
    print(HEADER)
    for name in sys.argv[1:] or sections:
        for row in sections[name]():
            print(f"| {' | '.join(row)} |", flush=True)
