import builtins
import importlib
import itertools
import os
import pickle
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cloudpickle
import pytest

from benchbed.errors import UserError
from benchbed.loading.fingerprint import check_unchanged, fingerprint
from benchbed.loading.snapshot import read_once
from benchbed.loading.targets import build, check_helpers, locate, warm_up
from benchbed.loading.transfer import pack, unpack

#: Ways for a plugin to reach the `utils` beside it.
PLUGINS = {
    "at the top": "import utils\ndef f(): return utils.NAME",
    "in a function": "def f():\n    from utils import NAME\n    return NAME",
    "by a star": "from utils import *\ndef f(): return NAME",
    "relative": "from . import utils\ndef f(): return utils.NAME",
    "by a helper": "def f():\n    import kit.tool\n    return kit.tool.name()",
    "computed": "import importlib\ndef f(): return importlib.import_module('ut' + 'ils').NAME",
    "by unpickling": "import pickle\ndef f(): return pickle.loads(b'cutils\\nNAME\\n.')",
    "with its folder on the path": (
        "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\n"
        "import utils\ndef f(): return utils.NAME"
    ),
}
TOOL = "def name():\n    import utils\n    return utils.NAME"


def folder(name, plugin):
    files = {"p.py": plugin, "utils.py": f"NAME = {name!r}", "kit/tool.py": TOOL}
    return {f"{name}/{file}": text for file, text in files.items()}


@pytest.mark.parametrize("way", PLUGINS)
def test_each_plugin_has_its_own_neighbours(write, way):
    write(folder("old", PLUGINS[way]) | folder("new", PLUGINS[way]) | folder(".", PLUGINS[way]))
    write({"dotted.py": PLUGINS["at the top"]})
    with read_once():
        for name in ("old", ".", "new", "old", "."):
            assert locate("dotted.f")() == "."
            assert locate(f"{name}/p.py:f")() == name


def test_any_mix_of_plugins_in_any_order_keeps_them_apart(write):
    names = [f"way{index}" for index in range(len(PLUGINS))]
    for name, plugin in zip(names, PLUGINS.values(), strict=True):
        write(folder(name, plugin))
    for seed in range(5):
        order = random.Random(seed).choices(names, k=20)
        with read_once():
            assert [locate(f"{name}/p.py:f")() for name in order] == order


def test_a_plugin_does_not_see_another_plugins_neighbours(write):
    write(folder("old", PLUGINS["computed"]) | {"bare/p.py": "import utils"})
    with read_once():
        locate("old/p.py:f")()
        with pytest.raises(UserError, match="No module named 'utils'"):
            locate("bare/p.py:f")


def test_each_plugin_has_the_folders_that_it_adds_to_the_path(write):
    for name in "ab":
        plugin = f"import sys\nsys.path.append('{name}/lib')\n{PLUGINS['in a function']}"
        write({f"{name}/p.py": plugin, f"{name}/lib/utils.py": f"NAME = {name!r}"})
    with read_once():
        assert [locate(f"{name}/p.py:f")() for name in "abab"] == list("abab")


def test_the_working_folder_serves_what_is_not_beside_a_plugin(write):
    write({"own/p.py": "from utils import NAME", "utils.py": "NAME = 'working'"})
    with read_once():
        assert locate("own/p.py:NAME") == "working"


def test_a_plugin_may_have_the_name_of_the_library_that_it_wraps(write):
    write({"own/rich.py": "import rich, json\nfound = rich, json", "own/json.py": "1 / 0"})
    with read_once():
        assert locate("own/rich.py:found") == (sys.modules["rich"], sys.modules["json"])


def test_a_file_runs_once_in_a_command_and_again_in_the_next(write):
    write({"p.py": "open('runs', 'a').write('x')\nimport helper\nf = 1", "helper.py": ""})
    for runs in ("x", "xx"):
        with read_once():
            locate("p.py:f"), fingerprint(["p.py:f"]), locate("p.py:f")
        assert Path("runs").read_text() == runs


each_change = pytest.mark.parametrize(
    ("target", "change"), list(itertools.product(["p.py:f", "p.f"], ["edit", "delete"]))
)


def spoil(change, *names):
    for name in names:
        Path(name).write_text("NAME = 'edited'") if change == "edit" else Path(name).unlink()
    importlib.invalidate_caches()


@each_change
def test_a_change_to_what_is_loaded_does_not_reach_the_command(write, target, change):
    write(folder(".", PLUGINS["at the top"]))
    with read_once():
        before = fingerprint([target])
        spoil(change, "p.py", "utils.py")
        assert (locate(target)(), fingerprint([target])) == (".", before)
        check_unchanged([target])


@each_change
def test_a_change_to_a_helper_that_a_function_imports_is_refused(write, target, change):
    write(folder(".", PLUGINS["in a function"]))
    with read_once():
        fingerprint([target]), check_unchanged([target])
        spoil(change, "utils.py")
        with pytest.raises(UserError, match=r"utils\.py changed during the command"):
            check_unchanged([target])


def test_an_edit_that_is_undone_is_refused_too(write):
    write(folder(".", PLUGINS["in a function"]))
    os.utime("utils.py", (1e9, 1e9))
    with read_once():
        function = locate("p.py:f")
        spoil("edit", "utils.py")
        assert function() == "edited"
        write(folder(".", PLUGINS["in a function"]))
        with pytest.raises(UserError, match="changed during the command"):
            check_unchanged(["p.py:f"])


def test_a_helper_that_is_edited_as_its_plugin_loads_is_refused(write):
    write(folder(".", "open('utils.py', 'w').write('NAME = 1')\n" + PLUGINS["at the top"]))
    with read_once(), pytest.raises(UserError, match="changed during the command"):
        locate("p.py:f")


@pytest.mark.parametrize(
    "way", [way for way in PLUGINS if way not in ("computed", "by unpickling")]
)
def test_a_process_that_lacks_the_files_runs_the_code_that_was_sent(write, way):
    write(folder("old", PLUGINS[way]) | folder("new", PLUGINS[way]))
    targets = [f"{Path(name).resolve()}/p.py:f" for name in ("old", "new")]
    with read_once():
        before, packed = fingerprint(targets), pack(None)
    for name in "old", "new":
        shutil.rmtree(name)
    with read_once():
        unpack(packed)
        check_unchanged(targets)
        assert [locate(target)() for target in targets * 2] == ["old", "new"] * 2
        assert fingerprint(targets) == before
        check_unchanged(targets)


def test_a_process_with_another_benchbed_is_refused():
    with read_once() as snapshot:
        fingerprint(["benchbed.seeds.digest"])
        source = snapshot.reader.shared["benchbed.seeds"]
        snapshot.reader.shared[source.name] = replace(source, content=source.content + b"#")
        packed = pack(None)
    with read_once(), pytest.raises(UserError, match=r"another version of benchbed\.seeds"):
        unpack(packed)


def test_a_librarys_module_that_is_edited_before_its_import_is_refused(write, monkeypatch):
    late = "def f():\n    from late_library import part"
    write(
        {"site-packages/late_library/__init__.py": late, "site-packages/late_library/part.py": ""}
    )
    monkeypatch.syspath_prepend("site-packages")
    try:
        with read_once():
            fingerprint(["late_library.f"])
            spoil("edit", "site-packages/late_library/part.py")
            check_unchanged(["late_library.f"])
            locate("late_library.f")()
            with pytest.raises(UserError, match=r"part\.py changed"):
                check_unchanged(["late_library.f"])
    finally:
        sys.modules.pop("late_library"), sys.modules.pop("late_library.part", None)


def test_a_sent_helper_that_fails_on_import_is_named(write, monkeypatch):
    write({"p.py": "import utils\nf = 1", "utils.py": "import os\nos.environ['NEEDED']"})
    monkeypatch.setenv("NEEDED", "yes")
    with read_once():
        locate("p.py:f")
        packed = pack(None)
    spoil("delete", "utils.py")
    monkeypatch.delenv("NEEDED")
    with read_once():
        unpack(packed)
        with pytest.raises(UserError, match=r"utils\.py fails on import: KeyError"):
            locate("p.py:f")


@pytest.mark.parametrize("way", ["at the top", "relative", "in a function", "computed"])
def test_parts_of_one_estimator_keep_their_helpers_or_are_refused(write, way):
    plugin = PLUGINS[way] + "\nimport utils" * (way == "computed")
    write(folder("old", plugin) | folder("new", plugin))
    parts = [{"_target_": f"{name}/p.py:f", "_partial_": True} for name in ("old", "new")]
    with read_once():
        if way in ("at the top", "relative"):
            check_helpers(parts)
            assert [f() for f in build(parts)] == ["old", "new"]
        else:
            with pytest.raises(UserError, match="Import it at the top of the file"):
                check_helpers(parts)


def test_parts_with_differently_named_helpers_may_import_them_late(write):
    for name in "ab":
        plugin = f"def f():\n    import {name}_kit\n    return {name}_kit.NAME"
        write({f"{name}/p.py": plugin, f"{name}/{name}_kit.py": f"NAME = {name!r}"})
    parts = [{"_target_": f"{name}/p.py:f", "_partial_": True} for name in "ab"]
    with read_once():
        check_helpers(parts)
        assert [f() for f in build(parts)] == ["a", "b"]


def test_a_helper_that_is_never_imported_never_runs(write):
    write({"p.py": "def main():\n    import script\nf = 1", "script.py": "open('ran', 'w')"})
    with read_once():
        fingerprint(["p.py:f"]), warm_up({"_target_": "p.py:f"}, None)
    assert not Path("ran").exists()


def test_a_command_leaves_the_import_system_as_it_found_it(write):
    write(folder("own", PLUGINS["with its folder on the path"]))
    before = list(sys.meta_path), list(sys.path_hooks), builtins.__import__
    with read_once():
        path = list(sys.path)
        assert locate("own/p.py:f")() == "own"
        assert (sys.meta_path, sys.path_hooks, builtins.__import__) == before
    assert sorted(sys.path) == sorted(path)
    assert not [name for name in sys.modules if name == "utils" or "loading.local" in name]


@pytest.mark.parametrize("target", ["p.py:f", "p.f"])
def test_old_bytecode_and_earlier_imports_do_not_hide_an_edit(write, target):
    write(folder(".", PLUGINS["at the top"]))
    importlib.invalidate_caches()
    earlier, before = importlib.import_module("p"), Path("utils.py").stat()
    try:
        assert list(Path("__pycache__").glob("utils*"))
        write({"utils.py": "NAME = '!'"})
        os.utime("utils.py", ns=(before.st_atime_ns, before.st_mtime_ns))
        with read_once():
            assert locate(target)() == "!"
        assert sys.modules["p"] is earlier
    finally:
        del sys.modules["p"], sys.modules["utils"]


def test_a_process_that_a_plugin_starts_gets_its_classes_by_value(write):
    plugin = "import utils\nclass Model:\n    def __init__(self): self.part = utils.Part()"
    for name in ("old", "new é.1"):
        write({f"{name}/my-p.py": plugin, f"{name}/utils.py": f"class Part: name = {name[:3]!r}"})
    with read_once():
        models = [build({"_target_": f"{name}/my-p.py:Model"}) for name in ("old", "new é.1")]
        assert type(pickle.loads(pickle.dumps(models[1]))) is type(models[1])
        spoil("edit", "old/utils.py", "new é.1/utils.py")
        packed = cloudpickle.dumps(models)  # As joblib does.
    code = "import pickle, sys; print(*(m.part.name for m in pickle.load(sys.stdin.buffer)))"
    assert subprocess.check_output([sys.executable, "-c", code], input=packed) == b"old new\n"


def test_a_plugin_that_exits_as_it_loads_is_named(write):
    write({"p.py": "import sys\nsys.exit(4)"})
    for target in ("p.py:f", "p.f"):
        with read_once(), pytest.raises(UserError, match="fails on import: SystemExit: 4"):
            locate(target)
