import importlib
from pathlib import Path

import pytest

import benchbed.nn
from benchbed.loading import fingerprint as module
from benchbed.loading.fingerprint import fingerprint

FILES = {
    "fp_plugin.py": "import fp_helper\ndef later():\n    from fp_package import deep\n",
    "fp_helper.py": "import json, rich\n",
    "fp_package/__init__.py": "",
    "fp_package/deep.py": "from .deeper import x\n",
    "fp_package/deeper.py": "x = 1\n",
    "fp_package/unused.py": "",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "fp_package").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.invalidate_caches()
    return tmp_path


@pytest.mark.parametrize("edited", FILES)
@pytest.mark.parametrize("target", ["{}/fp_plugin.py:later", "fp_plugin.later", "fp_plugin:later"])
def test_exactly_the_imported_files_count(folder, edited, target):
    before = fingerprint([target.format(folder)])
    (folder / edited).write_text(FILES[edited] + "y = 2\n")
    assert (fingerprint([target.format(folder)]) == before) == ("unused" in edited)


@pytest.mark.parametrize(("library", "counts"), [("numpy", True), ("rich", True), ("torch", False)])
def test_the_versions_of_the_libraries_in_use_count(folder, monkeypatch, library, counts):
    before, version = fingerprint(["fp_plugin.later"]), module.version
    monkeypatch.setattr(module, "version", lambda name: "0" if name == library else version(name))
    assert (fingerprint(["fp_plugin.later"]) != before) == counts


def test_the_engine_counts_for_the_methods_that_use_it(monkeypatch):
    targets = ["benchbed.plugins.methods.group_lasso", "benchbed.plugins.methods.svm"]
    before = [fingerprint([target]) for target in targets]
    engine, read = Path(benchbed.nn.__file__).parent, Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda p: read(p) + b"\n" * (p.parent == engine))
    assert [fingerprint([target]) == old for target, old in zip(targets, before, strict=True)] == [
        *(False, True)
    ]
