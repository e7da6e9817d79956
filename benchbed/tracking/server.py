"""Run as a program: MLflow's command line, ending when its standard input is closed.

The system closes it however the parent ends, so even a killed parent leaves no server behind.
"""

import os
import runpy
import sys
import threading
from contextlib import suppress

import psutil


def _end_with_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    # MLflow starts the server as a child of its own.
    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    psutil.wait_procs(children, timeout=5)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_input, daemon=True).start()
    runpy.run_module("mlflow", run_name="__main__")
