import random
import subprocess
import sys

import pytest
import yaml

from benchbed import yaml_file
from benchbed.config import composer
from benchbed.errors import UserError
from benchbed.yaml_file import read_yaml

ALIASES = "a0: &a0 [1]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 10)
)
FILES = {
    "flow.yaml": "a: " + "[" * 5000 + "]" * 5000,
    "block.yaml": "a:\n" + "- " * 5000 + "1",
    "chain.yaml": "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(5000)),
    "aliases.yaml": ALIASES,
    "merges.yaml": ALIASES.replace("[1]", "{b: 1}").replace(" [*", " {<<: [*").replace("]", "]}"),
    "circle.yaml": "a: &a [*a]",
    "long.yaml": "a: " + "x" * 2_000_000,
    "itself.yaml": "defaults: [other]",
    "other.yaml": "defaults: [itself]",
    **{f"twice{i}.yaml": f"defaults: [twice{i + 1}@a, twice{i + 1}@b]" for i in range(40)},
    "twice40.yaml": "a: 1",
    "text.yaml": "# @package _global_\ns0: x\nmethod: {name: '${s9}'}\n"
    + "".join(f"s{i + 1}: '{f'${{s{i}}}' * 10}'\n" for i in range(9)),
}
OVERSIZED = [
    ("-m seed=range(1000) method.top_k=range(1,1001)", "limit of 100,000 jobs"),
    ("-m seed=range(0,10000000000)", "limit of 100,000 jobs"),
    ("-m seed=shuffle(range(0,1,1e-12))", "limit of 100,000 jobs"),
    ("protocol.repeats=1000000", "limit of 100,000"),
    ("-m seed=range(50000) protocol.repeats=21", "limit of 1,000,000 cells"),
    ("protocol=kfold protocol.repeats=100000 protocol.folds=11", "limit of 1,000,000 cells"),
    ("method.top_k=" + "[" * 5000, "limit of 32 levels"),
    ("method=flow.yaml", "limit of 32 levels"),
    ("experiment=block.yaml", "limit of 32 levels"),
    ("protocol=chain.yaml", "limit of 32 levels"),
    ("dataset=aliases.yaml", "limit of 20,000 keys"),
    ("-cn merges.yaml", "limit of 20,000 keys"),
    ("downstream=circle.yaml", "includes itself"),
    ("method=long.yaml", "limit of 1,000,000 bytes"),
    ("method=itself.yaml", "includes itself"),
    ("experiment=twice0.yaml", "over 100 files"),
    ("experiment=text.yaml", "limit of 1,000"),
]
#: The kernel ends the command at 2 GB, or after five seconds of CPU time.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
from benchbed.cli.main import main
sys.exit(main())
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize(("words", "limit"), OVERSIZED, ids=[w[:40] for w, _ in OVERSIZED])
def test_an_oversized_input_is_refused_in_little_time_and_memory(write, words, limit):
    for name, text in FILES.items():
        write(name, text)
    command = [sys.executable, "-c", CAPPED, *words.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2, done.stderr[-1000:]
    assert limit in done.stderr


def test_a_value_that_names_itself_is_refused(refusal):
    assert "names itself" in refusal("seed=${device}", "device=${seed}")


def test_a_protocol_whose_size_depends_on_the_data_is_counted_too(refusal, monkeypatch):
    monkeypatch.setattr("benchbed.config.jobs.MAX_CELLS", 177)
    words = ("method=probe.py", "dataset=wine")
    assert "177 cells" in refusal(*words, "protocol._target_=sklearn.model_selection.LeaveOneOut")


def test_hydra_composes_each_option_once_however_many_jobs_there_are(monkeypatch, bench):
    from benchbed.config.command import read_command

    calls, compose = [], composer.compose
    monkeypatch.setattr(composer, "compose", lambda *a, **k: calls.append(a) or compose(*a, **k))
    words = ["method=svm,forest", "dataset=xor,wine", "seed=range(250)"]
    with composer.open_composer(None) as opened:
        assert len(read_command(opened, words, None, multirun=True).jobs) == 1000
    assert len(calls) <= 5  # An earlier test may have composed some.


def measure(node):
    """The keys and values, and the depth."""
    if not isinstance(node, list | dict):
        return 1, 0
    parts = [
        measure(each) for each in (node if isinstance(node, list) else [*node, *node.values()])
    ]
    return 1 + sum(n for n, _ in parts), 1 + max((depth for _, depth in parts), default=0)


@pytest.mark.parametrize("seed", range(20))
def test_the_limits_count_a_file_as_if_its_aliases_were_written_out(tmp_path, monkeypatch, seed):
    rng, nodes = random.Random(seed), [1, "a", []]
    for _ in range(7):
        parts = rng.choices(nodes, k=rng.randint(1, 3))
        nodes.append(parts if rng.random() < 0.5 else dict(zip("xyz", parts, strict=False)))
    content = {"all": nodes}
    (path := tmp_path / "file.yaml").write_text(yaml.safe_dump(content))
    for name, size in zip(("MAX_VALUES", "MAX_DEPTH"), measure(content), strict=True):
        monkeypatch.setattr(yaml_file, name, size - 1)
        with pytest.raises(UserError, match="limit"):
            read_yaml(path)
        monkeypatch.setattr(yaml_file, name, size)
        assert read_yaml(path) == content


@pytest.mark.parametrize("text", [b"[a]", b"a", b"a: !!int x", b"a: *b", b"a: \xff", b"a: [1"])
def test_a_file_that_is_no_mapping_gets_a_message(tmp_path, text):
    (path := tmp_path / "file.yaml").write_bytes(text)
    with pytest.raises(UserError, match=r"file\.yaml"):
        read_yaml(path)
