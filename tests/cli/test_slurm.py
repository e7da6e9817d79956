"""Sweeps through a real one-node Slurm, in a network namespace of its own. `make test-slurm`."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slurm

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
KillWait=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
"""
SWEEP = ("-m", "method=probe.py,after.yaml", "dataset=xor,wine", "protocol.repeats=3")
SLURM = "hydra/launcher=submitit_slurm"


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="module")
def cluster():
    """The words that put a command on the cluster's network."""
    daemons = []
    with tempfile.TemporaryDirectory() as name, (Path(name) / "log").open("w") as log:
        folder = Path(name)
        folder.chmod(0o755)
        config, key = folder / "slurm.conf", folder / "munge.key"
        config.write_text(CONFIG.format(host=socket.gethostname().split(".")[0], folder=folder))
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        network = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo up && exec cat"
        holder = subprocess.Popen(
            ["unshare", "-n", "sh", "-c", network], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert holder.stdout.readline() == b"up\n", "these tests need root"
        inside = ["nsenter", f"--net=/proc/{holder.pid}/ns/net", "env", f"SLURM_CONF={config}"]
        munge = [f"--{each}-file={folder}/munge.{each}" for each in ("key", "pid", "seed")]
        try:
            for command in (
                ["munged", "-F", "-f", f"--socket={folder}/munge.socket", *munge],
                ["slurmctld", "-D", "-c"],
                ["slurmd", "-D"],
            ):
                daemons.append(subprocess.Popen([*inside, *command], stdout=log, stderr=log))
            yield inside
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
            holder.communicate()


@pytest.fixture
def slurm(quick, cluster):
    (quick.folder / "after.yaml").write_text("defaults: [svm]\nfeatures_from: probe.py")
    quick.wait_for(lambda: output(*cluster, "sinfo", "-h", "-o", "%t") == "idle", seconds=60)
    quick.prefix = cluster
    yield quick
    quick.wait_for(lambda: not output(*cluster, "squeue", "-h"), seconds=90)


def test_a_sweep_with_a_lost_job_resumes_to_the_local_results(slurm, cluster):
    (slurm.folder / "stall").touch()
    process = slurm.start(*SWEEP, SLURM, "out=broken")
    slurm.wait_for(lambda: len(slurm.fits()) > 4 and len(slurm.records()) >= 4)
    subprocess.run([*cluster, "scancel", "--signal=KILL", "--full", "--user=root"], check=True)
    _, err = process.communicate(timeout=300)
    assert process.returncode == 1, err
    assert "ended early" in err

    (slurm.folder / "stall").unlink()
    process = slurm.start(*SWEEP, SLURM, "out=resumed")
    _, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    assert list(Path("resumed/launcher").rglob("*_log.out"))
    resumed = pd.read_csv("resumed/results.csv")
    assert 4 <= resumed["reused"].sum() < 12
    local = slurm.run(*SWEEP, "cache_dir=local")
    pd.testing.assert_frame_equal(resumed.drop(columns=["fit_seconds", "reused"]), local.findings)
    assert slurm.run(*SWEEP).results["reused"].all()


def test_an_interrupt_cancels_the_jobs(slurm, cluster):
    (slurm.folder / "stall").touch()
    process = slurm.start("method=probe.py", SLURM)
    slurm.wait_for(lambda: len(slurm.fits()) > 4)
    process.terminate()
    _, err = process.communicate(timeout=60)
    assert process.returncode == 130, err
    slurm.wait_for(lambda: not output(*cluster, "squeue", "-h"), seconds=60)


def test_a_refused_submission_is_a_clear_error(slurm):
    process = slurm.start("method=probe.py", SLURM, "hydra.launcher.partition=absent")
    _, err = process.communicate(timeout=120)
    assert process.returncode == 2, err
    assert "partition" in err
    assert "Traceback" not in err
