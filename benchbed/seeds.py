"""Seeds and keys that follow from values, never from the order of execution."""

import hashlib
import json
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def digest(*parts: object) -> str:
    """SHA-256 of values that JSON can hold."""
    text = json.dumps(parts, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed below 2**31, which every library accepts."""
    return int(digest(*parts)[:8], 16) >> 1


def best_first(scores: np.ndarray, seed: int) -> np.ndarray:
    """Positions from the highest score down. Ties fall at random, and missing scores come last."""
    return np.lexsort((np.random.default_rng(seed).random(len(scores)), -scores))


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Make code that draws from the global generators repeatable too."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
