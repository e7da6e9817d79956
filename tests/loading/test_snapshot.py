import importlib
import itertools
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import pytest

from benchbed.errors import UserError
from benchbed.loading.fingerprint import fingerprint
from benchbed.loading.snapshot import read_once
from benchbed.loading.targets import build, locate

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
        assert [f() for f in map(locate, ["a/p.py:f", "b/p.py:f"])] == ["a", "b"]


def test_the_working_folder_serves_what_is_not_beside_a_plugin(write):
    write({"own/p.py": "from utils import NAME", "utils.py": "NAME = 'working'"})
    with read_once():
        assert locate("own/p.py:NAME") == "working"


def test_a_plugin_may_have_the_name_of_the_library_that_it_wraps(write):
    write({"own/rich.py": "import rich, json\nfound = rich, json", "own/json.py": "1 / 0"})
    with read_once():
        assert locate("own/rich.py:found") == (sys.modules["rich"], sys.modules["json"])


def test_a_file_runs_once_in_a_command_and_again_in_the_next(write):
    write({"p.py": "open('runs', 'a').write('x')\nimport helper\nf = 1", "helper.py": "import p"})
    for runs in ("x", "xx"):
        with read_once():
            locate("p.py:f"), fingerprint(["p.py:f"]), locate("p.py:f")
        assert Path("runs").read_text() == runs


@pytest.mark.parametrize(
    ("target", "change"), list(itertools.product(["p.py:f", "p.f"], ["edit", "delete"]))
)
def test_a_change_during_a_command_does_not_reach_it(write, target, change):
    write(folder(".", PLUGINS["in a function"]))
    with read_once():
        before = fingerprint([target])
        for name in ("p.py", "utils.py"):
            Path(name).write_text("1 / 0") if change == "edit" else Path(name).unlink()
        importlib.invalidate_caches()
        assert (locate(target)(), fingerprint([target])) == (".", before)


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


def test_a_plugins_objects_unpickle_in_a_new_process(write):
    plugin = "import utils\nclass Model:\n    def __init__(self): self.part = utils.Part()"
    for name in ("old", "new é.1"):
        write({f"{name}/my-p.py": plugin, f"{name}/utils.py": f"class Part: name = {name[:3]!r}"})
    with read_once():
        models = [build({"_target_": f"{name}/my-p.py:Model"}) for name in ("old", "new é.1")]
        packed = pickle.dumps(models)
        assert type(pickle.loads(packed)[1]) is type(models[1])
    code = "import pickle, sys; print(*(m.part.name for m in pickle.load(sys.stdin.buffer)))"
    assert subprocess.check_output([sys.executable, "-c", code], input=packed) == b"old new\n"


def test_a_process_that_a_plugin_starts_refuses_an_edited_helper(write):
    write(folder("own", PLUGINS["in a function"]))
    child = [sys.executable, "-c", "import pickle, sys; print(pickle.load(sys.stdin.buffer)())"]
    with read_once():
        packed = pickle.dumps(locate("own/p.py:f"))
        assert subprocess.check_output(child, input=packed) == b"own\n"
        write({"own/utils.py": "NAME = 'edited'"})
        refusal = subprocess.run(child, input=packed, capture_output=True).stderr
    assert b"utils.py changed during the command" in refusal
    assert subprocess.check_output(child, input=packed) == b"edited\n"


def test_a_plugin_that_exits_as_it_loads_is_named(write):
    write({"p.py": "import sys\nsys.exit(4)"})
    for target in ("p.py:f", "p.f"):
        with read_once(), pytest.raises(UserError, match="fails on import: SystemExit: 4"):
            locate(target)
