import hashlib
import itertools
import json
import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from benchbed.errors import UserError
from benchbed.results.folder import (
    MANIFEST,
    REPORT_FILES,
    ResultFolder,
    finish_interrupted_write,
)

FIXED = ("study.json.gz", "results.csv", "features.csv", *REPORT_FILES)
OLD = (*FIXED, "figures/both.svg", "tables/old.tex", "model/deep/old.json")
NEW = (*FIXED, "figures/both.svg", "findings.csv", "model/new.json")
MINE = ("notes.txt", "figures/mine.svg")
FORK = multiprocessing.get_context("fork")


def fill(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, names, text, /, **options):
    with ResultFolder(folder, **options) as claimed, claimed.draft() as draft:
        assert not any(draft.iterdir())
        fill(draft, names, text)


def contents(folder):
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    return {name: path.read_text() for name, path in files.items() if not name.startswith(".")}


def holding(names, text):
    return dict.fromkeys(names, text) | dict.fromkeys(MINE, "mine")


def as_the_release_wrote(folder):
    fill(folder, OLD, "old")
    checksum = hashlib.sha256(b"old").hexdigest()
    (folder / MANIFEST).write_text(json.dumps({name: checksum for name in OLD if "/" in name}))


@pytest.fixture(params=["today's", "the release's"])
def make_earlier(request):
    def make(folder):
        fill(folder, MINE, "mine")
        write(folder, OLD, "old") if request.param == "today's" else as_the_release_wrote(folder)
        return folder

    return make


def test_a_new_result_replaces_all_of_the_earlier_one_and_nothing_else(tmp_path, make_earlier):
    write(make_earlier(tmp_path), NEW, "new")
    assert contents(tmp_path) == holding(NEW, "new")
    assert not (tmp_path / "model" / "deep").exists()


def test_a_file_that_the_user_edited_is_not_removed(tmp_path, make_earlier):
    (make_earlier(tmp_path) / "tables/old.tex").write_text("edited")
    write(tmp_path, NEW, "new")
    assert contents(tmp_path) == holding(NEW, "new") | {"tables/old.tex": "edited"}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_signal_at_any_change_to_the_disk_leaves_one_result(tmp_path, make_earlier, number):
    def interrupted(folder, step):
        steps = itertools.count()

        def hook(event, _):
            changes = event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir")
            if changes and next(steps) == step:
                signal.raise_signal(number)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.fsync = lambda _: None
        sys.addaudithook(hook)
        try:
            write(folder, NEW, "new")
        except KeyboardInterrupt:
            os._exit(130)

    outcomes = set()
    for step in itertools.count():
        folder = make_earlier(tmp_path / str(step))
        process = FORK.Process(target=interrupted, args=(folder, step))
        process.start()
        process.join()
        left = contents(folder)
        assert not {"old", "new"} <= set(left.values())
        assert "study.json.gz" in left
        if number == signal.SIGKILL:
            finish_interrupted_write(folder)
        assert contents(folder) in (holding(OLD, "old"), holding(NEW, "new"))
        outcomes.add((process.exitcode == 0, contents(folder)["results.csv"]))
        write(folder, REPORT_FILES, "third")
        assert contents(folder) == holding(REPORT_FILES, "third")
        assert not [path for path in folder.glob(".*") if path.is_dir()]
        if process.exitcode == 0:
            break
    assert outcomes == {(False, "old"), (False, "new"), (True, "new")}


def test_a_name_that_the_release_never_wrote_is_the_users(tmp_path):
    as_the_release_wrote(tmp_path)
    fill(tmp_path, ["model.zip"], "mine")
    write(tmp_path, REPORT_FILES, "new", names=REPORT_FILES)
    assert contents(tmp_path)["model.zip"] == "mine"


def test_a_writer_that_fails_changes_nothing(tmp_path, make_earlier):
    with pytest.raises(NotADirectoryError):
        write(make_earlier(tmp_path), ["results.csv", "results.csv/a/b"], "new")
    assert contents(tmp_path) == holding(OLD, "old")


def test_a_second_writer_is_refused_until_the_first_has_ended(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "out")
    with ResultFolder(tmp_path / "out"):
        for name in ("out", "link"):
            with pytest.raises(UserError, match="Another benchbed command"):
                write(tmp_path / name, NEW, "second")
    write(tmp_path / "link", NEW, "second")


@pytest.mark.parametrize("name", ["results.csv", "tables/old.tex"])
def test_an_input_is_never_replaced_under_any_of_its_names(tmp_path, make_earlier, name):
    folder = make_earlier(tmp_path / "out")
    (tmp_path / "link.csv").symlink_to(folder / name)
    for given in (str(folder / name), tmp_path / "link.csv"):
        with pytest.raises(UserError, match="is an input"):
            ResultFolder(folder, inputs=[3, None, "x" * 999, "a\0", given]).__enter__()
    assert contents(folder) == holding(OLD, "old")


@pytest.mark.parametrize("name", ["results.csv", "report.html/a", "figures", "model/new.json"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name):
    fill(tmp_path, [name], "mine")
    with pytest.raises(UserError, match="out= to another folder"):
        write(tmp_path, NEW, "new")
    assert contents(tmp_path) == {name: "mine"}


def test_a_table_of_scores_may_be_called_results_csv(tmp_path):
    fill(tmp_path, ["results.csv"], "mine")
    for _ in range(2):
        write(tmp_path, REPORT_FILES, "new", inputs=[tmp_path / "results.csv"], names=REPORT_FILES)
    assert contents(tmp_path)["results.csv"] == "mine"


def test_a_folder_copied_without_its_hidden_files_can_be_rebuilt(tmp_path):
    fill(tmp_path, MINE, "mine")
    fill(tmp_path, [*FIXED, "findings.csv", "figures/both.svg"], "old")
    write(tmp_path, NEW, "new")
    assert contents(tmp_path) == holding(NEW, "new")


def test_a_list_of_files_cannot_reach_outside_its_folder(tmp_path):
    fill(tmp_path, ["outside"], "old")
    listed = dict.fromkeys(["../outside", str(tmp_path / "outside")])
    fill(tmp_path / "out", [MANIFEST], json.dumps(listed))
    write(tmp_path / "out", NEW, "new")
    assert (tmp_path / "outside").exists()


@pytest.mark.parametrize("name", [".", "figures"])
def test_a_read_only_folder_is_refused_on_entering(name):
    def enter():
        if os.geteuid() == 0:
            os.setuid(65534)  # Root may write anywhere.
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).mkdir(exist_ok=True)
            Path(folder, name).chmod(0o555)
            with pytest.raises(UserError, match=r"Cannot write .*Permission denied"):
                ResultFolder(Path(folder)).__enter__()

    process = FORK.Process(target=enter)
    process.start()
    process.join()
    assert process.exitcode == 0


ONE = ("method=probe.py", "protocol.repeats=1")


@pytest.mark.parametrize("words", [("dataset.path=results.csv",), ("dataset.path=t.csv",)])
def test_a_command_refuses_before_any_fit_to_replace_a_table(quick, words):
    table = "a,b,y\n" + "".join(f"{row % 7},{row % 5},{row % 2}\n" for row in range(40))
    fill(quick.folder, ["results.csv", "t.csv"], table)
    outcome = quick.run(*ONE, "dataset=file", *words, "dataset.target=y", "out=.", status=2)
    assert "results.csv" in outcome.err
    assert (quick.folder / "results.csv").read_text() == table
    assert not quick.fits()


def test_a_command_leaves_the_users_files_in_the_working_folder(quick):
    fill(quick.folder, MINE, "mine")
    for seed in (0, 1):
        quick.run(*ONE, f"seed={seed}", "out=.")
    assert all((quick.folder / name).exists() for name in (*MINE, "probe.py", "results.csv"))
    (quick.folder / "summary.json").write_text("set,a,b\nx,1,2\ny,2,4\n")
    assert "is an input" in quick.run("compare", "summary.json", "out=.", status=2).err


def test_a_second_command_on_a_folder_is_refused_before_any_fit(quick):
    with ResultFolder(quick.folder / "held"):
        assert "Another benchbed command" in quick.run(*ONE, "out=held", status=2).err
    assert not quick.fits()
