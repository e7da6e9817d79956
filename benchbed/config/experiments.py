"""What a stored study adds to its settings: further sweeps, and words for the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from benchbed.config.overrides import Overrides
from benchbed.errors import UserError, unknown
from benchbed.results.study import Published


@dataclass(frozen=True)
class Experiment:
    name: str | None = None
    title: str = ""
    #: Settings for every sweep, as on the command line.
    overrides: Sequence[str] = ()
    sweeps: Sequence[Sequence[str]] = field(default_factory=lambda: [[]])
    published: Sequence[Published] = ()
    notes: Sequence[str] = ()


KEYS = tuple(each.name for each in fields(Experiment))


def read_experiment(name: str | None, content: Mapping[str, Any]) -> Experiment:
    where = f"the experiment {name}" if name else "the configuration"
    for key in content:
        if key not in KEYS:
            hint = "To set keys as Hydra does, begin the file with `# @package _global_`."
            raise UserError(f"{unknown(f'key in {where}:', key, KEYS)} {hint}")
    sweeps = content.get("sweeps", [[]])
    lists = [content.get("overrides", []), *(sweeps if isinstance(sweeps, list) else [None])]
    if not sweeps or not all(
        isinstance(words, list) and all(isinstance(word, str) for word in words) for words in lists
    ):
        raise UserError(
            f"In {where}, `overrides` is a list of key=value words, and `sweeps` is a list "
            "of such lists."
        )
    if any(word.lstrip("+~").startswith("hydra") for words in lists for word in words):
        raise UserError(f"In {where}, set Hydra's keys under `hydra:`, with `# @package _global_`.")
    try:
        published = [Published(**figure) for figure in content.get("published", ())]
    except TypeError as error:
        raise UserError(
            f"In {where}, each of `published` has source, method, metric and value, and may "
            "have sd, dataset and where."
        ) from error
    return Experiment(**{"name": name, **content, "published": published})


def narrowed(typed: Overrides, sweep: Overrides, sweeps: Sequence[Overrides]) -> Overrides:
    """The typed keys for one sweep: a data set that the sweeps list keeps to those that list it."""
    own = dict(typed)
    for key in {"dataset", "dataset.base"} & typed.keys() & sweep.keys():
        listed = [value for each in sweeps for value in each.get(key, ())]
        own[key] = [value for value in typed[key] if value in sweep[key] or value not in listed]
    return own
