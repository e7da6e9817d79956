import pytest

from benchbed.errors import UserError
from benchbed.execution.slurm import Launcher, local_cards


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


def test_local_jobs_share_out_the_users_cards(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,GPU-b")
    assert local_cards([4, 5, 6], 1) == {4: "2", 5: "GPU-b", 6: "2"}
    assert local_cards([4], 3) == local_cards([4], None) == {4: "2,GPU-b"}
    assert local_cards([4], 0) == {4: ""}


@pytest.mark.slow
@pytest.mark.parametrize("cards", ["3,5", None])
def test_a_local_job_sees_the_users_cards(quick, monkeypatch, cards):
    pytest.importorskip("submitit")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if cards:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", cards)
    (quick.folder / "seen.py").write_text(
        "import os, pathlib\n"
        "def seen(X, y):\n"
        "    pathlib.Path('seen').write_text(repr(os.environ.get('CUDA_VISIBLE_DEVICES')))\n"
        "    return {0}\n"
    )
    quick.run("method=seen.py", "dataset=wine", "protocol=full", "hydra/launcher=submitit_local")
    assert (quick.folder / "seen").read_text() == repr(cards)
