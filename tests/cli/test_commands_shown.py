"""The commands that a report shows give that report."""

import json
import shlex

RUN = ("-m", "method=probe.py", "dataset=xor", "protocol.repeats=3")


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def rerun(bench, commands):
    for command in commands:
        bench.run(*shlex.split(command)[3:])


def test_new_statistics_are_in_the_command(quick):
    folder = quick.run(*RUN, "method.keep=1,4", "stats.metric=recall").folder
    quick.run("report", str(folder), "stats.metric=fdr", "stats.alpha=0.5")
    shown = summary(folder)
    assert (shown["decision"]["metric"], shown["decision"]["alpha"]) == ("fdr", 0.5)
    rerun(quick, shown["commands"])
    assert summary(folder)["decision"] == shown["decision"]


def test_a_merge_ends_with_the_command_that_merged(quick):
    for keep in (1, 4):
        quick.run(*RUN, f"method.keep={keep}", f"out=k{keep}")
    quick.run("report", "k1", "k4", "out=both", "stats.metric=fdr")
    last = summary(quick.folder / "both")["commands"][-1]
    assert last == "python -m benchbed report k1 k4 stats.metric=fdr"
    # A stored table is shared, and its maker's folders are not.
    quick.run("report", "both", "store=board.csv")
    assert "k1" not in " ".join(json.loads((quick.folder / "board.json").read_text())["commands"])


def test_random_with_a_size_of_its_own_is_one_method_and_fits_no_other(quick):
    words = ("method=probe.py,random", "method.top_k=1,2", "downstream=linear")
    outcome = quick.run("-m", *words, "dataset=xor", "protocol.repeats=1")
    sizes = outcome.results.set_index("method")["n_selected"]
    assert sizes[["random[top_k=1]", "random[top_k=2]"]].tolist() == [1, 2]
    assert [each["method"] for each in summary(outcome.folder)["pooled_scores"]] == [
        "probe",
        "random",
    ]
