import importlib.metadata
import shutil
from pathlib import Path

import pytest

import benchbed.nn
from benchbed.loading.fingerprint import fingerprint, versions
from benchbed.loading.libraries import Libraries
from benchbed.loading.snapshot import read_once
from benchbed.loading.targets import locate

FILES = {
    "fp_plugin.py": "import fp_helper\ndef later():\n    from fp_package import deep\n",
    "fp_helper.py": "import importlib, rich\ndef f():\n    importlib.import_module('fp_named')\n",
    "fp_named.py": "",
    "fp_package/__init__.py": "",
    "fp_package/deep.py": "from .deeper import x\n",
    "fp_package/deeper.py": "x = 1\n",
    "fp_package/unused.py": "",
}


def of_a_command(*targets):
    with read_once():
        return fingerprint(targets)


@pytest.mark.parametrize("edited", FILES)
@pytest.mark.parametrize(
    "target", ["own/fp_plugin.py:later", "fp_plugin.py:later", "fp_plugin.later", "fp_plugin:later"]
)
def test_exactly_the_imported_files_count(write, edited, target):
    folder = "own/" if "/" in target else ""
    write({folder + name: text for name, text in FILES.items()})
    before = of_a_command(target)
    write({folder + edited: FILES[edited] + "y = 2\n"})
    assert (of_a_command(target) == before) == ("unused" in edited)


def test_a_moved_folder_keeps_its_fingerprint(write):
    write({f"here/{name}": text for name, text in FILES.items()})
    shutil.copytree("here", "the.re")
    assert of_a_command("here/fp_plugin.py:later") == of_a_command("the.re/fp_plugin.py:later")


def test_contents_swapped_between_two_folders_count(write):
    write({f"{name}/p.py": "from utils import f" for name in "ab"})
    write({"a/utils.py": "f = 1", "b/utils.py": "f = 2"})
    before = of_a_command("a/p.py:f", "b/p.py:f")
    write({"a/utils.py": "f = 2", "b/utils.py": "f = 1"})
    assert of_a_command("a/p.py:f", "b/p.py:f") != before


@pytest.mark.parametrize(
    ("folder", "loading"),
    [
        ("own", "f = importlib.import_module('ut' + 'ils').f"),
        ("own", "f = __import__('ut' + 'ils').f"),
        ("lib", "sys.path.append('lib')\nfrom utils import f"),
    ],
)
@pytest.mark.parametrize("target", ["own/p.py:f", "p.f"])
def test_what_a_plugin_finds_as_it_loads_counts(write, folder, loading, target):
    plugin = "own/p.py" if "/" in target else "p.py"
    folder = str(Path(plugin).parent) if folder == "own" else folder
    write({plugin: f"import importlib, sys\n{loading}", f"{folder}/utils.py": "f = 1"})
    before = of_a_command(target)
    assert of_a_command(target) == before
    write({f"{folder}/utils.py": "f = 2"})
    assert of_a_command(target) != before
    with read_once():
        assert locate(target) == 2


@pytest.mark.parametrize(("library", "counts"), [("numpy", True), ("rich", True), ("torch", False)])
def test_the_versions_of_the_libraries_in_use_count(write, monkeypatch, library, counts):
    write(FILES | {f"newer/{library}-99.dist-info/METADATA": f"Name: {library}\nVersion: 99\n"})
    before = of_a_command("fp_plugin.later")
    monkeypatch.syspath_prepend("newer")
    assert (of_a_command("fp_plugin.later") != before) == counts


def test_versions_name_each_library_and_what_computes_for_it(write):
    write({"p.py": "import json, rich\ndef f():\n    import numba, absent_library"})
    with read_once():
        found = versions(["p.py:f"])
    for name in ("rich", "numba", "llvmlite", "numpy", "scikit-learn"):
        assert found[name] == importlib.metadata.version(name)
    assert not {"json", "absent_library", "torch", "pygments"} & set(found)


def test_the_engine_counts_for_the_methods_that_use_it(monkeypatch):
    targets = ["benchbed.plugins.methods.group_lasso", "benchbed.plugins.methods.svm"]
    before = [of_a_command(target) for target in targets]
    engine, read = Path(benchbed.nn.__file__).parent, Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda p: read(p) + b"\n" * (p.parent == engine))
    same = [of_a_command(target) == old for target, old in zip(targets, before, strict=True)]
    assert same == [False, True]


def test_a_shadowed_copy_of_a_library_is_not_its_version(tmp_path, monkeypatch):
    for folder, version in ("later", "1.0"), ("first", "2.0"):
        (info := tmp_path / folder / f"Some_Dist-{version}.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: Some-Dist\nVersion: {version}\n")
        (info / "RECORD").write_text("sometop/__init__.py,,\n")
        monkeypatch.syspath_prepend(info.parent)
    libraries = Libraries()
    assert libraries.versions(["sometop", "some"]) == {"some-dist": "2.0"}
    assert libraries.changed() == []
