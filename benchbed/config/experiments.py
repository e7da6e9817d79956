"""A stored study: sweeps written as on the command line, with the figures to set beside ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

from benchbed.config.catalogue import Entry
from benchbed.config.composer import read_yaml
from benchbed.errors import UserError, unknown
from benchbed.results.study import Published


@dataclass(frozen=True)
class Experiment:
    name: str | None = None
    title: str = ""
    #: Settings for every sweep.
    overrides: Sequence[str] = ()
    sweeps: Sequence[Sequence[str]] = field(default_factory=lambda: [[]])
    published: Sequence[Published] = ()
    notes: Sequence[str] = ()


def load_experiment(choice: str, entries: Mapping[str, Entry]) -> Experiment:
    if choice not in entries and not choice.endswith((".yaml", ".yml")):
        raise unknown("experiment", choice, entries)
    path = Path(entries[choice].origin if choice in entries else choice).expanduser()
    content = read_yaml(path)
    keys = [each.name for each in fields(Experiment)]
    for key in content:
        if key not in keys:
            raise unknown(f"key in {path.name}:", key, keys)
    sweeps = content.get("sweeps", [[]])
    word_lists = [content.get("overrides", []), *(sweeps if isinstance(sweeps, list) else [None])]
    if not sweeps or not all(
        isinstance(words, list) and all(isinstance(word, str) for word in words)
        for words in word_lists
    ):
        raise UserError(
            f"In {path.name}, `overrides` is a list of key=value words, and `sweeps` is a list "
            "of such lists."
        )
    try:
        published = [Published(**figure) for figure in content.get("published", ())]
    except TypeError as error:
        raise UserError(
            f"In {path.name}, each of `published` has source, method, metric and value, and may "
            "have sd, dataset and where."
        ) from error
    return Experiment(**{"name": path.stem, **content, "published": published})
