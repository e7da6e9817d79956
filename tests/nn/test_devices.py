"""With a stand-in for PyTorch, which the trial's child process imports. No GPU is used."""

import os
import subprocess
import sys

import pytest

from benchbed import devices
from benchbed.devices import may_have_gpu, resolve_device
from benchbed.errors import UserError

STAND_IN = """
import os, time, types
from unittest.mock import MagicMock
cuda = types.SimpleNamespace(device_count=lambda: {cards})
def ones(*shape, device):
    {kernel}
"""
WORKS = "return MagicMock()"
OLD_CARD = "raise RuntimeError('CUDA error: no kernel image is available\\nCompile with more.')"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Call it to get a driver and a CUDA build of PyTorch, whose kernel does as given."""

    def make(kernel, cards=1):
        (tmp_path / "torch.py").write_text(STAND_IN.format(kernel=kernel, cards=cards))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.delitem(sys.modules, "torch", raising=False)
        monkeypatch.setattr(devices, "DRIVER_FILES", [tmp_path])
        monkeypatch.setattr(devices, "version", lambda _: "2.13.0")

    return make


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_a_gpu_that_works_is_offered_and_this_process_imports_no_torch(machine, device):
    machine(WORKS)
    assert resolve_device(device) == (device, None)
    assert "torch" not in sys.modules


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [(OLD_CARD, "no kernel image"), ("os._exit(139)", "exit status 139")],
    ids=["old card", "crash"],
)
def test_a_gpu_that_fails_gives_a_note_or_an_error(machine, kernel, cause):
    machine(kernel)
    device, note = resolve_device("auto")
    assert device == "cpu"
    assert cause in note
    with pytest.raises(UserError, match=f"{cause}.*Use device=cpu"):
        resolve_device("cuda")


def test_a_driver_that_hangs_is_given_up(machine, monkeypatch):
    machine("time.sleep(60)")
    monkeypatch.setattr(devices, "TRIAL_SECONDS", 0.2)
    device, note = resolve_device("auto")
    assert device == "cpu"
    assert "no answer" in note


def test_a_driver_with_no_card_needs_no_note(machine):
    machine(WORKS, cards=0)
    assert resolve_device("auto") == ("cpu", None)
    with pytest.raises(UserError, match="finds no GPU"):
        resolve_device("cuda")


def test_a_torch_py_in_the_working_folder_is_not_run(machine, tmp_path, monkeypatch):
    machine(WORKS)
    (work := tmp_path / "work").mkdir()
    (work / "torch.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(work)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert resolve_device("auto") == ("auto", None)


@pytest.mark.parametrize("lack", ["driver", "build", "visible card"])
def test_nothing_is_tried_where_there_is_surely_no_gpu(machine, monkeypatch, lack):
    machine(WORKS)
    assert may_have_gpu()
    if lack == "driver":
        monkeypatch.setattr(devices, "DRIVER_FILES", [])
        monkeypatch.setenv("PATH", "")
    elif lack == "build":
        monkeypatch.setattr(devices, "version", lambda _: "2.13.0+cpu")
    else:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(subprocess, "run", None)
    assert resolve_device("auto") == ("cpu", None)
