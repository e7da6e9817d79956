import pytest

from benchbed.errors import UserError
from benchbed.execution.slurm import Launcher


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("submitit_slrum", {}, "Did you mean 'submitit_slurm'"),
        ("submitit_slurm", {"partiton": "a"}, "Did you mean 'hydra.launcher.partition'"),
        ("submitit_local", {"partition": "a"}, "Unknown setting"),
        ("submitit_slurm", {"timeout_min": "1h"}, "a whole number"),
        ("submitit_slurm", {"cpus_per_task": True}, "a whole number"),
        ("submitit_slurm", {"array_parallelism": 0}, "at least 1"),
        ("submitit_slurm", {"setup": "module load x"}, "a list of commands"),
        ("submitit_slurm", {"additional_parameters": {"array": "1-2"}}, "array_parallelism"),
        ("submitit_slurm", {"account": 1234, "mem_gb": 4, "qos": None}, "not on the PATH"),
    ],
)
def test_a_launcher_that_cannot_work_is_refused(monkeypatch, name, settings, message):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match=message):
        Launcher(name, settings)
