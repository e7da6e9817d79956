import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize_config_module
from omegaconf import open_dict

from benchbed.cli.main import main

SMALL = ("method=probe.py", "dataset=xor", "protocol.repeats=1")
STUDY = """
    # @package _global_
    # Two widths
    defaults:
      - override /method: mutual_info
      - override /dataset: xor
      - override /protocol: kfold
    title: A study
    seed: 3
    method: {top_k: 2}
    protocol: {folds: 3}
    stats: {alpha: 0.1}
"""


def column(jobs, key):
    group, _, name = key.partition(".")
    return [job[group].get(name) if name else job[group] for job in jobs]


@pytest.mark.parametrize("word", ["experiment=study.yaml", "+experiment=study"])
def test_an_experiment_file_gives_what_hydra_composes(write, jobs, bench, word):
    write("study.yaml", STUDY)
    write("conf/experiment/study.yaml", STUDY)
    (job,) = jobs(word, "-cd", "conf")
    with initialize_config_module("benchbed.conf", version_base="1.3"):
        path = f"hydra.searchpath=['{bench.folder / 'conf'}']"
        theirs = compose("config", ["+experiment=study", path])
    with open_dict(theirs):
        del theirs.method.search  # A job keeps it only under a tuning budget.
    for section in ("method", "dataset", "protocol", "downstream", "stats"):
        assert dict(theirs[section]).items() <= job[section].items()
    assert (job["seed"], job["method"]["name"]) == (3, "mutual_info")


def test_typed_words_outrank_the_file(write, jobs):
    write("study.yaml", STUDY)
    (job,) = jobs("experiment=study.yaml", "method=forest", "seed=4", "protocol=holdout")
    assert (job["method"]["name"], job["method"]["top_k"], job["seed"]) == ("forest", 2, 4)
    assert "folds" not in job["protocol"]


def test_a_typed_method_replaces_a_class_that_the_file_spells_out(write, jobs):
    write("inline.yaml", "# @package _global_\nmethod: {_target_: sklearn.svm.SVC, gamma: 2}")
    assert column(jobs("experiment=inline.yaml"), "method.name") == ["SVC"]
    (job,) = jobs("experiment=inline.yaml", "method=probe.py")
    assert job["method"]["_target_"].endswith(":Probe")


def test_a_file_may_place_another_groups_option_inside_itself(write, jobs):
    rfe = "_target_: sklearn.feature_selection.RFE\ndefaults: [/downstream@estimator: forest]"
    (job,) = jobs(f"method={write('rfe.yaml', rfe)}")
    assert job["method"]["estimator"]["_target_"].endswith("Forest")


def test_an_experiment_extends_others_and_names_files_beside_it(write, jobs):
    write("studies/base.yaml", STUDY)
    svc = "{_target_: sklearn.svm.SVC, C: 2, kernel: linear}"
    write("studies/rfe.yaml", f"_target_: sklearn.feature_selection.RFE\nestimator: {svc}")
    write(
        "studies/wide.yaml",
        """
        # @package _global_
        defaults: [base, override /method: rfe.yaml, _self_]
        method: {estimator: {C: 5, tol: 1e-2}}
        """,
    )
    (job,) = jobs("experiment=studies/wide.yaml")
    assert (job["method"]["name"], job["seed"]) == ("rfe", 3)
    expected = {"_target_": "sklearn.svm.SVC", "C": 5, "kernel": "linear", "tol": 0.01}
    assert job["method"]["estimator"] == expected


def test_sweeper_params_sweep_and_give_way_to_typed_words(write, jobs):
    params = "{method: 'svm,forest', seed: range(2)}"
    write("grid.yaml", f"{STUDY}    hydra: {{sweeper: {{params: {params}}}}}")
    swept = jobs("-m", "experiment=grid.yaml")
    assert column(swept, "method.name") == ["svm", "svm", "forest", "forest"]
    assert column(swept, "seed") == [0, 1, 0, 1]
    assert column(jobs("experiment=grid.yaml", "seed=7"), "seed") == [7, 7]
    assert column(jobs("+hydra.sweeper.params={seed:'5,6'}"), "seed") == [5, 6]
    assert column(jobs("hydra.mode=MULTIRUN", "seed=1,2"), "seed") == [1, 2]


def test_a_key_of_ones_own_serves_interpolations(write, jobs, refusal):
    write("n.yaml", "# @package _global_\nn: 2\nmethod: {top_k: '${n}'}\nseed: ${method.top_k}")
    swept = jobs("experiment=n.yaml", "n=1,3")
    assert column(swept, "method.top_k") == column(swept, "seed") == [1, 3]
    assert "Unknown key 'm'" in refusal("experiment=n.yaml", "m=1")


def test_a_tilde_leaves_a_key_at_its_default(write, jobs):
    assert column(jobs("method=mutual_info"), "method.top_k") == [10]
    assert column(jobs("~method.top_k", "method=mutual_info"), "method.top_k") == [None]
    write("study.yaml", STUDY)
    (job,) = jobs("experiment=study.yaml", "~seed", "~protocol.folds", "~stats.alpha", "~dataset")
    assert (job["seed"], job["protocol"]["folds"], job["stats"]["alpha"]) == (0, 5, 0.05)
    assert job["dataset"]["name"] == "wdbc"


def test_convert_is_read_and_not_passed_on(write, quick):
    write("best.yaml", "_target_: sklearn.feature_selection.SelectKBest\n_convert_: all\nk: 2")
    outcome = quick.run(*SMALL, "method=best.yaml", "method._convert_=partial")
    assert outcome.results["n_selected"].tolist() == [2]


@pytest.mark.parametrize(
    "flags",
    [("--config-name", "conf/config.yaml"), ("-cd", "conf", "-cn", "config"), ("-cp", "conf")],
)
def test_config_name_picks_the_users_main_file(write, jobs, flags):
    write("conf/config.yaml", "defaults: [config, _self_, override method: few]\nseed: 9")
    write("conf/method/few.yaml", "defaults: [mutual_info]\ntop_k: 3")
    (job,) = jobs(*flags)
    assert (job["method"]["name"], job["method"]["top_k"], job["seed"]) == ("few", 3, 9)


def test_a_main_file_may_stand_alone_and_have_groups_of_its_own(write, jobs):
    defaults = "[dataset: wine, method: '???', size: small, experiment: null]"
    write("conf/main.yaml", f"defaults: {defaults}")
    write("conf/seed/unrelated.yaml", "a: 1")
    write("conf/size/small.yaml", "# @package protocol\nrepeats: 2")
    write("conf/size/large.yaml", "# @package protocol\nrepeats: 20")
    words = ("-cd", "conf", "-cn", "main", "method=svm")
    (job,) = jobs(*words)
    assert (job["dataset"]["name"], job["protocol"]["repeats"], job["seed"]) == ("wine", 2, 0)
    assert column(jobs(*words, "size=large", "seed=1"), "protocol.repeats") == [20]
    assert set(column(jobs(*words, "experiment=demo"), "protocol.repeats")) == {5}


def test_a_config_file_that_hydra_would_pass_over_is_mentioned(write, bench):
    write("conf/config.yaml", "seed: 9")
    assert "--config-name config" in bench.run("-cd", "conf", "--cfg", "job").err


def test_one_commands_files_are_gone_in_the_next(write, jobs, refusal):
    write("conf/hydra/launcher/cluster.yaml", "defaults: [submitit_slurm]\npartition: short")
    jobs("-cd", "conf", "hydra/launcher=cluster")
    assert "cluster" in refusal("hydra/launcher=cluster")


@pytest.mark.parametrize(
    ("topic", "expected"),
    [
        ("defaults", "method/mutual_info"),
        ("defaults-tree", "experiment: study"),
        ("searchpath", "pkg://benchbed.conf"),
        ("plugins", "BasicSweeper"),
        ("config", "seed: 11"),
        ("all", "dataset: wine"),
    ],
)
@pytest.mark.slow
def test_info(write, bench, topic, expected):
    write("study.yaml", STUDY)
    outcome = bench.run("experiment=study.yaml", "dataset=wine", "seed=11", "--info", topic)
    assert expected in outcome.out
    assert not outcome.folder.exists()


def test_resolve(bench, monkeypatch):
    monkeypatch.setenv("QUEUE", "short")
    words = ("hydra/launcher=submitit_slurm", "hydra.launcher.partition=${oc.env:QUEUE}")
    shown = bench.run(*words, "method.top_k=${seed}", "seed=4", "--cfg", "all", "--resolve").out
    config = yaml.safe_load(shown)
    assert (config["method"]["top_k"], config["hydra"]["launcher"]["partition"]) == (4, "short")


def test_run_dir_is_the_folder_for_results(quick):
    quick.run(*SMALL, "out=null", "hydra.run.dir=é runs/${method.name}-${now:%Y}")
    assert (quick.folder / f"é runs/probe-{datetime.now().astimezone():%Y}/results.csv").exists()


def test_the_kind_of_command_picks_between_hydras_folders(write, jobs):
    write(
        "dirs.yaml",
        """
        # @package _global_
        hydra:
          job: {name: trial, chdir: false}
          run: {dir: 'one/${hydra:runtime.choices.dataset}'}
          sweep: {dir: 'many/${hydra.job.name}'}
        """,
    )
    assert column(jobs("-cn", "dirs.yaml", "dataset=wine"), "out") == ["one/wine"]
    assert column(jobs("-cn", "dirs.yaml", "-m", "seed=1,2"), "out") == ["many/trial"] * 2
    assert column(jobs("-cn", "dirs.yaml", "out=here"), "out") == ["here"]
    assert column(jobs("hydra.sweep.dir=${hydra.job.override_dirname}", "seed=1"), "out") == [
        "out=null,seed=1"
    ]


def test_joblibs_launcher_runs_on_our_workers(quick, monkeypatch):
    monkeypatch.setenv("GREETING", "")
    words = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=1", "hydra.launcher.verbose=5")
    outcome = quick.run(*SMALL, "-m", "seed=0,1", *words, "+hydra.job.env_set.GREETING=hello")
    assert outcome.results["status"].tolist() == ["ok", "ok"]
    assert len(set(quick.fits())) == 1
    assert "without hydra.launcher.verbose" in outcome.err
    assert "not support" in quick.run(*SMALL, *words, "hydra.sweep.subdir=x", status=2).err
    assert os.environ["GREETING"] == "hello"


def test_a_launchers_keys_reach_it_as_a_plain_mapping(write, bench, monkeypatch):
    def launcher(name, settings):
        print(json.dumps([name, settings]))
        raise KeyboardInterrupt

    monkeypatch.setattr("benchbed.execution.slurm.Launcher", launcher)
    write("conf/hydra/launcher/cluster.yaml", "defaults: [submitit_slurm]\npartition: short")
    words = ("hydra.launcher.setup=[a,b]", "+hydra.launcher.additional_parameters.mail-type=END")
    outcome = bench.run("hydra/launcher=cluster", *words, "-cd", "conf", status=130)
    assert json.loads(outcome.out) == [
        "submitit_slurm",
        {"partition": "short", "setup": ["a", "b"], "additional_parameters": {"mail-type": "END"}},
    ]


def test_turning_hydras_logs_off_is_what_happens_anyway(jobs):
    assert jobs(
        "hydra/job_logging=disabled", "hydra/hydra_logging=none", "hydra.output_subdir=null"
    )


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["hydra.job.chdir=true"], "does not support hydra.job.chdir"),
        (["hydra.sweep.subdir=x"], "out=DIR"),
        (["hydra/job_logging=stdout"], "does not support hydra.job_logging"),
        (["hydra.launcher.partition=short"], "add hydra/launcher="),
        (["-m", "hydra.launcher.nodes=1,2"], "cannot be swept"),
        (["-m", "seed=1,2", "hydra.sweep.dir=${seed}"], "Cannot resolve"),
        (["-m", "seed=interval(0,1)"], "Cannot read"),
        (["-m", "seed=range(0,5,0)"], "Cannot read"),
        (["~method.top_k=10"], "write ~method.top_k alone"),
        (["~method.topk"], "Did you mean 'method.top_k'"),
        (["--resolve", "seed=1"], "--cfg"),
        (["hydra.searchpath=[elsewhere]"], "does not support hydra.searchpath"),
        (["hydra/sweeper=optuna"], "optuna"),
        (["+downstream@method.estimator=linear"], "Unknown key"),
        (["--package", "method"], "--help"),
        (["-cn", "absent"], "absent"),
        (["experiment=demo,decoys"], "one experiment at a time"),
    ],
)
def test_what_has_no_effect_here_is_refused(refusal, words, advice):
    assert advice in refusal(*words)


@pytest.mark.parametrize(
    ("word", "text", "advice"),
    [
        ("experiment", "method: {top_k: 2}", "# @package _global_"),
        ("experiment", "# @package _global_\nmethod: agl", "override /method: agl"),
        ("experiment", "# @package _global_\nsed: 1", "Did you mean 'seed'"),
        ("experiment", "# @package _global_\nmethod: {topk: 1}", "'method.top_k'"),
        ("experiment", "# @package _global_\ndefaults: [override /method: svn]", "'svm'"),
        ("experiment", "# @package _global_\nhydra: {callbacks: {a: {b: 1}}}", "callbacks"),
        ("experiment", "# @package _global_\ncache_dir: 2024", "in quotes"),
        ("experiment", "overrides: [hydra.mode=RUN]", "under `hydra:`"),
        ("experiment", "# @package _global_\nexperiment: demo", "Choose the experiment"),
        ("experiment", "defaults: ['optional x': '${method}']", "cannot use ${"),
        ("dataset", "# @package _global_\ndefaults: [/dataset/xor]\nseed: 1", "also sets seed"),
        ("method", "defaults: svm", "must be a list"),
        ("method", "top_k: 2", "needs `_target_"),
        ("method", "_target_: sklearn.feature_selection.SelectKBest\nk: ???", "add method.k="),
    ],
)
def test_a_fault_in_a_file_is_named(write, refusal, word, text, advice):
    assert advice in refusal(f"{word}={write('file.yaml', text)}")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("benchbed re", ["report"]),
        ("benchbed seed=1 stats.m", ["stats.margin=", "stats.metric="]),
        ("benchbed -m downstream=knn,li", ["downstream=knn,linear"]),
        ("benchbed method=probe.py method.k", ["method.keep="]),
        ("benchbed -cd conf dataset=ti", ["dataset=tiny"]),
        ("benchbed method=absent method.", []),
    ],
)
def test_completion(write, monkeypatch, capfd, line, expected):
    write("conf/dataset/tiny.yaml", "defaults: [xor]")
    write("conf/dataset/ti$(touch x).yaml", "defaults: [xor]")
    monkeypatch.setenv("COMP_LINE", line)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["-sc", "query=bash"]) == 0
    assert capfd.readouterr().out.split() == expected


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_completion_in_bash(write, bench):
    write("bin/benchbed", f'#!/bin/sh\nexec "{sys.executable}" -m benchbed "$@"')
    (bench.folder / "bin/benchbed").chmod(0o755)
    script = """
        PATH=$PWD/bin:$PATH; eval "$(benchbed -sc install=bash)"; complete -p benchbed
        COMP_LINE="benchbed method=svm_" COMP_POINT=20 COMP_CWORD=1
        hydra_bash_completion; echo "${COMPREPLY[@]}"
    """
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "method=svm_selected"


def test_the_manuals_examples_give_jobs(write, jobs):
    page = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    for name, text in re.findall(r"<!-- file: (\S+) -->\n```yaml\n(.*?)```", page, re.DOTALL):
        write(name, text)
    commands = re.findall(r"```sh\nbenchbed (.*)", page)
    splitter, tuned, sizes, designs, lab = (jobs(*shlex.split(line)) for line in commands)
    assert column(splitter, "protocol.n_repeats") == [2]
    assert column(sizes, "method.top_k") == [2, 4, 8] * 2
    assert set(tuned[0]["method"]["search"]) == {"C", "class_weight"}
    assert len(designs) == 8
    assert (lab[0]["downstream"]["name"], lab[0]["metrics"]) == ("linear", ["f1_macro"])
