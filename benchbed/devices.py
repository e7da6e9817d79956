"""Whether a GPU can be used.

Counting cards is not enough: with an old driver or card PyTorch sees one and cannot run a kernel on
it. So a child process runs one. Starting CUDA here would break every process forked afterwards.
"""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchbed.errors import UserError

DEVICES = ("auto", "cpu", "cuda")
TRIAL_SECONDS = 120
#: Of NVIDIA's driver, WSL's and AMD's. On Windows, nvidia-smi is the sign of one.
DRIVER_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")

_NO_CARD = "PyTorch finds no GPU"
_TRIAL = f"""
import sys, torch
if not torch.cuda.device_count():
    sys.exit({_NO_CARD!r})
try:
    ones = torch.ones(2, 2, device="cuda")
    (ones @ ones).sum().item()
except Exception as error:
    sys.exit(str(error).strip().partition("\\n")[0] or repr(error))
"""


def resolve_device(device: str) -> tuple[str, str | None]:
    """The device to give a method, and a note for the user if a GPU is there and fails.

    "auto" stays so if a GPU works, for the method to use where it gains, and else becomes "cpu".
    "cuda" without a GPU that works raises `UserError`.
    """
    if device == "cpu" or (device == "auto" and not may_have_gpu()):
        return "cpu", None
    fault = _gpu_fault()
    if fault is None:
        return device, None
    if device == "cuda":
        raise UserError(
            f"device=cuda cannot be used: {fault}. Use device=cpu, or install a build of PyTorch "
            "that suits the GPU and its driver."
        )
    return "cpu", None if fault == _NO_CARD else f"The CPU is used, since {fault}."


def may_have_gpu() -> bool:
    """False where there is surely none. It takes no time, and does not import PyTorch."""
    has_driver = any(Path(file).exists() for file in DRIVER_FILES) or shutil.which("nvidia-smi")
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return bool(has_driver) and not hidden and not version("torch").endswith("+cpu")


def _gpu_fault() -> str | None:
    """Why no GPU can be used, or None if one ran a kernel."""
    if version("torch").endswith("+cpu"):
        return _NO_CARD
    if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized():
        return None  # This process uses it already.
    # -P keeps a torch.py in the working folder from being run.
    command = [sys.executable, "-P", "-c", _TRIAL]
    try:
        trial = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=TRIAL_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"the GPU gave no answer in {TRIAL_SECONDS} seconds"
    if trial.returncode == 0:
        return None
    cause = trial.stderr.strip().rpartition("\n")[2] or f"exit status {trial.returncode}"
    return cause if cause == _NO_CARD else f"the GPU could not run a kernel ({cause})"
