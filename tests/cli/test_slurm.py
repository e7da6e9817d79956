"""Sweeps through a real one-node Slurm, in a network namespace of its own. `make test-slurm`."""

import os
import pwd
import shutil
import socket
import subprocess
import sys
import sysconfig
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
AuthInfo=socket={folder}/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MaxArraySize=2
KillWait=3
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP PriorityTier=1
PartitionName=urgent Nodes=ALL State=UP PriorityTier=2
PartitionName=unlisted Nodes=ALL State=UP Hidden=YES
"""
SWEEP = ("-m", "method=probe.py,after.yaml", "dataset=wine", "protocol.repeats=6")
SLURM = "hydra/launcher=submitit_slurm"


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def finish(process, status=0):
    _, err = process.communicate(timeout=300)
    logs = map(Path.read_text, Path().rglob("*_log.*"))
    assert process.returncode == status, "\n".join([err, *logs])
    assert "Traceback" not in err
    return err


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
    for job in output(*cluster, "squeue", "--all", "-h", "-o", "%F").split():
        output(*cluster, "scancel", job)
    quick.wait_for(lambda: not output(*cluster, "squeue", "--all", "-h"), seconds=90)


def test_a_sweep_with_a_lost_job_resumes_to_the_local_results(slurm, cluster):
    (slurm.folder / "stall").touch()
    process = slurm.start("method=probe.py", *SWEEP[2:], SLURM, "out=broken")
    slurm.wait_for(lambda: len(slurm.fits()) > 4 and len(slurm.records()) >= 4)
    subprocess.run([*cluster, "scancel", "--signal=KILL", "--full", "--user=root"], check=True)
    assert "ended early" in finish(process, status=1)

    (slurm.folder / "stall").unlink()
    finish(slurm.start(*SWEEP, SLURM, "out=resumed"))
    assert list(Path("resumed/launcher").rglob("*_log.out"))
    resumed = pd.read_csv("resumed/results.csv")
    assert 4 <= resumed["reused"].sum() < 12
    local = slurm.run(*SWEEP, "cache_dir=local")
    pd.testing.assert_frame_equal(resumed[local.findings.columns], local.findings)
    assert slurm.run(*SWEEP).results["reused"].all()


@pytest.mark.parametrize("cause", ["an urgent job", "submitit's signal"])
def test_a_requeued_job_finishes_its_cells_with_the_code_that_was_read(slurm, cluster, cause):
    (slurm.folder / "stall").touch()
    process = slurm.start("method=probe.py", "protocol.repeats=6", SLURM, "out=requeued")
    slurm.wait_for(lambda: len(slurm.fits()) > 4)
    job = output(*cluster, "squeue", "-h", "-o", "%i")
    (slurm.folder / "probe.py").write_text("1 / 0")
    if cause == "an urgent job":
        output(*cluster, "sbatch", "--partition=urgent", "--cpus-per-task=2", "--wrap=true")
    else:
        output(*cluster, "scancel", "--signal=USR2", job)
    slurm.wait_for(lambda: "Restarts=1" in output(*cluster, "scontrol", "show", "job", job))
    (slurm.folder / "stall").unlink()
    finish(process)
    assert pd.read_csv("requeued/results.csv")["status"].tolist() == ["ok"] * 6


def test_more_jobs_than_an_array_holds_each_with_its_own_neighbours(slurm):
    names = ["first", "second", "third"]
    for keep, name in enumerate(names, start=1):
        (slurm.folder / name).mkdir()
        (slurm.folder / name / "utils.py").write_text(f"KEEP = {keep}")
        source = Path("probe.py").read_text().replace("self.keep -", "__import__('utils').KEEP -")
        (slurm.folder / name / f"{name}.py").write_text(source)
    methods = "method=" + ",".join(f"{name}/{name}.py" for name in names)
    finish(slurm.start("-m", methods, "protocol.repeats=1", SLURM, "out=large"))
    assert pd.read_csv("large/results.csv")["n_selected"].tolist() == [1, 2, 3]


@pytest.fixture
def as_nobody(slurm, cluster, monkeypatch):
    """Commands start as an ordinary user, in a folder of theirs."""
    user = pwd.getpwnam("nobody")
    become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    become.append("env")  # setpriv itself would still start the program with root's rights.
    # This Python may lie in root's home. The system's can use the same packages.
    pythons = [sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)]
    usable = [each for each in pythons if output(*become, each, "-c", "print(1)")]
    if not usable:
        pytest.skip("no Python of this version that an ordinary user can run")
    with tempfile.TemporaryDirectory() as home:
        shutil.copy("probe.py", home)
        os.chown(home, user.pw_uid, user.pw_gid)
        path = f"{Path(__file__).parents[2]}:{sysconfig.get_path('purelib')}"
        slurm.prefix = [*cluster, f"HOME={home}", f"PYTHONPATH={path}", *become]
        slurm.folder = Path(home)
        monkeypatch.chdir(home)
        monkeypatch.setattr(sys, "executable", usable[0])
        yield slurm


def test_an_ordinary_user_waits_for_a_hidden_partition(as_nobody, cluster):
    wait = ("+hydra.launcher.additional_parameters.begin=now+13", "hydra.launcher.name=mine")
    words = ("method=probe.py", "protocol.repeats=2", "hydra.launcher.partition=unlisted", *wait)
    process = as_nobody.start(*words, SLURM, "out=hidden")
    queue = ("squeue", "-h", "-o", "%u %j")
    as_nobody.wait_for(lambda: process.poll() is not None or output(*cluster, *queue, "--all"))
    assert output(*cluster, *queue, "--all").startswith("nobody mine-"), finish(process)
    assert not output(*as_nobody.prefix, *queue)
    finish(process)
    assert pd.read_csv("hidden/results.csv")["status"].tolist() == ["ok"] * 2


def test_an_interrupt_cancels_an_ordinary_users_hidden_jobs(as_nobody, cluster):
    Path("stall").touch()
    process = as_nobody.start("method=probe.py", SLURM, "hydra.launcher.partition=unlisted")
    as_nobody.wait_for(lambda: len(as_nobody.fits()) > 4 or process.poll() is not None)
    process.terminate()
    finish(process, status=130)
    as_nobody.wait_for(lambda: not output(*cluster, "squeue", "--all", "-h"), seconds=60)


def test_a_refused_submission_is_a_clear_error(slurm):
    process = slurm.start("method=probe.py", SLURM, "hydra.launcher.partition=absent")
    assert "partition" in finish(process, status=2)
