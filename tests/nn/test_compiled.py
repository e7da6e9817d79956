"""The cache of machine code, on a small kernel in a package of its own."""

import os
import subprocess
import sys

import pytest

OUTER = """
from benchbed.compiled import kernel
from benchbed_sample.inner import amount

@kernel
def answer():
    return amount()
"""
INNER = "from benchbed.compiled import inline\n\n@inline\ndef amount():\n    return {}\n"
MAIN = """
import logging
logging.basicConfig(level="INFO")
from benchbed_sample.outer import answer
print(answer())
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "benchbed_sample"
    folder.mkdir()
    (folder / "outer.py").write_text(OUTER)
    (folder / "inner.py").write_text(INNER.format(1))
    return folder


def run(package):
    """The answer, and whether it said that it compiled."""
    env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    env["XDG_CACHE_HOME"] = str(package.parent / "user-cache")
    command = [sys.executable, "-B", "-c", MAIN]
    done = subprocess.run(command, cwd=package.parent, env=env, capture_output=True, check=True)
    return int(done.stdout), b"Compiling" in done.stderr


def test_code_is_kept_until_a_module_that_it_inlines_changes(package):
    assert [run(package), run(package)] == [(1, True), (1, False)]
    (package / "inner.py").write_text(INNER.format(22))
    assert run(package) == (22, True)


def test_code_is_kept_when_the_install_folder_cannot_be_written(package):
    # Permissions would not stop root, and a file in the cache folder's place does.
    (package / "__pycache__").touch()
    assert [run(package), run(package)] == [(1, True), (1, False)]
