"""Markov blankets in the Bayesian networks of bnlearn's repository, whose files `pgmpy` ships."""

import gzip
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchbed.data.dataset import Dataset, Roles
from benchbed.errors import UserError, unknown
from benchbed.plugins.datasets._generated import check_shape

DISCRETE = ("alarm", "insurance", "hepar2", "hailfinder", "win95pts", "andes", "pigs")
GAUSSIAN = ("ecoli70", "arth150")
_CAVEAT = (
    "The true columns are the Markov blanket of {}: its parents, its children and their other "
    "parents. Some may be too weak to detect, and a deterministic node can stand in for one."
)


@dataclass(frozen=True)
class DiscreteNode:
    parents: Sequence[str]
    states: Sequence[str]
    #: The probability of each state (the last axis), by the state of each parent.
    table: np.ndarray

    def sample(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """`parents` has shape (parents, rows). States are given by position."""
        below = np.cumsum(self.table[tuple(parents.astype(int))], axis=-1)
        return np.sum(rng.random((parents.shape[1], 1)) * below[..., -1:] >= below, axis=-1)

    def labelled(self, values: np.ndarray) -> np.ndarray:
        return np.array(self.states)[values]


@dataclass(frozen=True)
class GaussianNode:
    parents: Sequence[str]
    intercept: float
    slopes: np.ndarray
    variance: float

    def sample(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(self.intercept + self.slopes @ parents, np.sqrt(self.variance))

    def labelled(self, values: np.ndarray) -> np.ndarray:
        return values


Network = Mapping[str, DiscreteNode | GaussianNode]


def markov_blanket(
    seed: int = 0, base: str = "alarm", target: str | int | None = None, n_samples: int = 1000
) -> Dataset:
    """Rows drawn from a network. The `target` node is by default that with the largest blanket."""
    network = read_network(base)
    check_shape(n_samples, len(network), 1)
    if target is None:
        target = max(network, key=lambda name: len(blanket(network, name)))
    elif (target := str(target)) not in network:
        raise unknown("dataset.target", target, network)
    rng, drawn = np.random.default_rng(seed), dict[str, np.ndarray]()
    for name in TopologicalSorter({name: n.parents for name, n in network.items()}).static_order():
        parents = np.array([drawn[each] for each in network[name].parents]).reshape(-1, n_samples)
        drawn[name] = network[name].sample(parents, rng)
    X = pd.DataFrame({name: node.labelled(drawn[name]) for name, node in network.items()})
    y, node = X.pop(target).to_numpy(), network[target]
    task = "regression"
    if isinstance(node, DiscreteNode):
        task = "binary" if len(set(y)) == 2 else "multiclass"
    # Position tells a method nothing, though the files list neighbours together.
    X = X.iloc[:, rng.permutation(X.shape[1])]
    roles, notes = Roles(blanket(network, target)), [_CAVEAT.format(target)]
    return Dataset(X, y, task, roles=roles, target=target, notes=notes)


def blanket(network: Network, target: str) -> list[str]:
    families = ({name, *node.parents} for name, node in network.items())
    return sorted({name for family in families if target in family for name in family} - {target})


def read_network(name: str) -> Network:
    if name not in (*DISCRETE, *GAUSSIAN):
        raise unknown("dataset.base", name, (*DISCRETE, *GAUSSIAN))
    # Only its files are used: importing it takes seconds, and so does its reader for each network.
    package = find_spec("pgmpy")
    file = f"{name}.json" if name in GAUSSIAN else f"{name}.bif.gz"
    path = Path(str(package.origin)).parent / "utils/example_models" / file if package else None
    if path is None or not path.is_file():
        raise UserError(
            "The networks come with pgmpy 1.1.2, which is not installed. "
            'In a clone of benchbed, run: pip install ".[rivals]"'
        )
    if name in GAUSSIAN:
        return _gaussian(path.read_text("utf-8"))
    return _discrete(gzip.decompress(path.read_bytes()).decode())


def _gaussian(text: str) -> Network:
    nodes = {}
    for name, node in json.loads(text)["cpds"].items():
        weights = {key: value for key, [value] in node["coefficients"].items()}
        intercept = weights.pop("(Intercept)")
        slopes = np.array(list(weights.values()))
        nodes[name] = GaussianNode(list(weights), intercept, slopes, *node["variance"])
    return nodes


def _discrete(text: str) -> Network:
    """From the Bayesian Interchange Format, as bnlearn writes it."""
    declared = re.findall(r"variable (\S+) {\s*type discrete \[ \d+ \] { (.*) };", text)
    states = {name: labels.split(", ") for name, labels in declared}
    nodes = {}
    for name, given, rows in re.findall(r"probability \( (\S+) (?:\| (.*) )?\) {([^}]*)}", text):
        parents = given.split(", ") if given else []
        table = np.full([len(states[each]) for each in (*parents, name)], np.nan)
        for labels, chances in re.findall(r"(?:table|\((.*)\)) (.*);", rows):
            pairs = zip(parents, labels.split(", ") if labels else (), strict=True)
            at = tuple(states[parent].index(label) for parent, label in pairs)
            table[at] = [float(chance) for chance in chances.split(",")]
        nodes[name] = DiscreteNode(parents, states[name], table)
    return nodes
