"""Expanding sweeps into the specification of each job."""

import copy
import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from benchbed.config.catalogue import JOB_GROUPS
from benchbed.config.composer import Composer
from benchbed.config.overrides import DELETED, MAX_JOBS, Merged, Overrides
from benchbed.config.parameters import accepts, complete, unknown_key, valid_keys
from benchbed.config.settings import nest, resolve
from benchbed.errors import UserError
from benchbed.execution.spec import ADAPTABLE, JobSpec

MAX_REPEATS = 100_000
MAX_CELLS = 1_000_000
#: The keys of a job that are outside its groups. They may be swept too.
JOB_VALUES = ("seed", "device", "score_with", "tuning")
_LINKS = ("features_from", "size_from")

#: One value for each key of a sweep.
Chosen = Mapping[str, Any]


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise UserError(
            f"The jobs times their splits are over the limit of {MAX_CELLS:,} cells. Lower "
            "protocol.repeats, or run the sweep in parts and merge them with `benchbed report`."
        )


def expand(
    composer: Composer,
    sweeps: Sequence[Overrides],
    optional: Collection[str],
    context: Mapping[str, Any],
) -> list[JobSpec]:
    """A parameter goes to the plugins that have it. Unless optional, one in some sweep must.

    A `${...}` may name the job's keys and those of `context`.
    """
    plugins = _Plugins(composer)
    _check_size(plugins, sweeps)
    jobs = [_job(plugins, chosen, context) for sweep in sweeps for chosen in _combinations(sweep)]
    for key in itertools.chain(*sweeps):
        group, dot, parameter = key.partition(".")
        if dot and group in JOB_GROUPS and key not in plugins.used and key not in optional:
            raise unknown_key(group, parameter, plugins.made(group))
    if not any(job.tuning.budget for job in jobs):
        _refuse_idle_tuning(sweeps, plugins.made("method"))
    return jobs


def _refuse_idle_tuning(sweeps: Sequence[Overrides], methods: Sequence[Mapping[str, Any]]) -> None:
    budgets = [budget for sweep in sweeps for budget in sweep.get("tuning.budget", ())]
    if any(budget not in (0, None, DELETED) for budget in budgets):
        names = ", ".join(dict.fromkeys(method["name"] for method in methods))
        raise UserError(
            f"tuning.budget has nothing to tune: no parameter of {names} is left to search. "
            "Give a search space, such as method.search.NAME=[1,2,3], or remove the budget."
        )
    given = any(f"{key}.".startswith("method.search.") for key in itertools.chain(*sweeps))
    spaces = (method.get("search") for method in methods)
    if given and not budgets and any(space and isinstance(space, dict) for space in spaces):
        raise UserError("method.search needs a number of trials. Add tuning.budget=20, say.")


def _combinations(sweep: Overrides) -> Iterator[Chosen]:
    """Data sets change slowest, then methods, then the rest in the order given."""
    rank = {group: index for index, group in enumerate(JOB_GROUPS)}
    order = sorted(sweep, key=lambda key: (not key.startswith("dataset"), rank.get(key, len(rank))))
    for values in itertools.product(*(sweep[key] for key in order)):
        yield dict(zip(order, values, strict=True))


def _check_size(plugins: "_Plugins", sweeps: Sequence[Overrides]) -> None:
    """From the lengths and the protocols alone, so that the answer comes at once."""
    if (count := sum(math.prod(map(len, sweep.values())) for sweep in sweeps)) > MAX_JOBS:
        raise UserError(
            f"The sweep has {count:,} combinations, over the limit of {MAX_JOBS:,} jobs. "
            "Narrow it, or run it in parts and merge them with `benchbed report`."
        )
    cells = 0
    for sweep in sweeps:
        own = {key: sweep[key] for key in sweep if key.partition(".")[0] == "protocol"}
        others = math.prod(len(sweep[key]) for key in sweep if key not in own)
        for chosen in _combinations(own):
            protocol = plugins.get("protocol", chosen)
            counts = {key: value for key, value in protocol.items() if type(value) is int}
            if counts.get("repeats", 1) > MAX_REPEATS:
                raise UserError(f"protocol.repeats is over the limit of {MAX_REPEATS:,}. Lower it.")
            factors = (counts.get(key, 1) for key in ("repeats", "folds", "n_splits", "n_repeats"))
            check_cells(cells := cells + others * math.prod(factors))


def _job(plugins: "_Plugins", chosen: Chosen, context: Mapping[str, Any]) -> JobSpec:
    named = "protocol" in chosen or "protocol._target_" in chosen
    if not named and plugins.get("dataset", chosen).get("order"):
        chosen, named = {**chosen, "protocol": "forward"}, True
    job: dict[str, Any] = {group: plugins.get(group, chosen) for group in JOB_GROUPS}
    method = job["method"]
    links = [key for key in _LINKS if method.get(key)]
    if len(links) > 1:
        raise UserError(f"{method['name']} has both features_from and size_from. Set one to null.")
    has_own_size = links == ["size_from"] and chosen.get("method.top_k") not in (None, DELETED)
    if links and method.get("features_from") != "truth" and not has_own_size:
        own = {f"method.{key}" for key in (*_LINKS, "name", "leaky_top")}
        shared = {key: chosen[key] for key in chosen if key not in own}
        job["source"] = plugins.get("method", shared | {"method": method[links[0]]})
        if any(job["source"].get(key) for key in _LINKS):
            raise UserError(
                f"{method['name']} takes features from {job['source']['name']}, which takes them "
                "from another method. Only one hop is allowed: name the method that selects."
            )
    rest = {k: v for k, v in chosen.items() if v is not DELETED and k.split(".")[0] not in job}
    rest = nest(rest)
    job |= {key: rest.get(key, plugins.composer.base[key]) for key in JOB_VALUES}
    spec = JobSpec.from_config(resolve(job, {**context, **rest}))
    return spec if named else replace(spec, unset=ADAPTABLE.difference(chosen))


class _Plugins:
    """Configures each method, data set, protocol and downstream model once, for all its jobs."""

    def __init__(self, composer: Composer) -> None:
        self.composer = composer
        #: The keys that some plugin has taken.
        self.used: set[str] = set()
        self._made: dict[tuple[str, str], dict[str, Any]] = {}

    def made(self, group: str) -> list[dict[str, Any]]:
        return [config for (each, _), config in self._made.items() if each == group]

    def get(self, group: str, chosen: Chosen) -> dict[str, Any]:
        own = {key: chosen[key] for key in chosen if key.partition(".")[0] == group}
        if (key := (group, repr(own))) not in self._made:
            self._made[key] = complete(group, self._configure(group, own))
        return self._made[key]

    def _configure(self, group: str, own: dict[str, Any]) -> dict[str, Any]:
        choice, target = own.pop(group, DELETED), own.get(f"{group}._target_")
        config: dict[str, Any]
        if choice is DELETED and isinstance(target, str):
            # It replaces the default, and its results must not carry that one's name.
            config = {"name": target.replace(":", ".").rpartition(".")[2], "_target_": target}
        else:
            choice = self.composer.defaults[group] if choice is DELETED else choice
            config = self.composer.option(group, str(choice))
        name = config["name"]
        # A new _target_ decides which other keys exist.
        for key in sorted(own, key=lambda key: (key.count("."), not key.endswith("_target_"))):
            parameter = key.partition(".")[2]
            if parameter == "_target_" or accepts(valid_keys(group, config), parameter):
                _assign(config, parameter.split("."), own[key])
                self.used.add(key)
        if group == "method" and isinstance(config.get("search"), dict):
            config["search"] = _still_free(config["search"], own)
        # In a sweep a link reaches its own source too, which must stay as it is.
        kept = {k: v for k, v in config.items() if not (k in _LINKS and v == choice)}
        return kept | {"name": name if kept.get("name") is None else str(kept["name"])}


def _still_free(search: dict[str, Any], given: Chosen) -> dict[str, Any]:
    """A parameter that the command sets is not searched, unless it gives that space too."""
    fixed = {key.replace("__", ".") for key in given if given[key] is not DELETED}
    spaces = {key.split(".")[2] for key in given if key.startswith("method.search.")}
    return {
        name: space
        for name, space in search.items()
        if space is not None
        if f"method.{name}".replace("__", ".") not in fixed
        or name in spaces
        or "method.search" in given
    }


def _assign(node: dict[str, Any], path: Sequence[str], value: Any) -> None:
    *parents, last = path
    for parent in parents:
        if not isinstance(node.get(parent), dict):
            node[parent] = {}
        node = node[parent]
    if value is DELETED:
        node.pop(last, None)
    elif isinstance(value, Merged) and isinstance(node.get(last), dict):
        for key, item in value.items():
            _assign(node[last], [key], Merged(item) if isinstance(item, dict) else item)
    else:
        node[last] = copy.deepcopy(dict(value) if isinstance(value, Merged) else value)
