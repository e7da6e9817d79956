"""How far a long fit has come. A command's workers listen, and elsewhere nothing is shown."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

#: Each of its records holds, as `args`, the share that is done and the name of the stage.
LOGGER = logging.getLogger(__name__)
LOGGER.propagate = False
_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))
_stage: ContextVar[str] = ContextVar("stage", default="")


def report(done: float, total: float) -> None:
    """That much of the present part is done. Cheap enough for every millisecond of work."""
    LOGGER.debug("%.2f %s", _of_whole(min(done / total, 1.0) if total else 1.0), _stage.get())


@contextmanager
def stage(name: str) -> Iterator[None]:
    """The work inside is shown under this name, and its share starts from 0."""
    outer = _stage.set(name)
    try:
        report(0, 1)
        yield
    finally:
        _stage.reset(outer)


@contextmanager
def part(start: float, stop: float) -> Iterator[None]:
    """The work inside takes the present part from the share `start` to the share `stop`."""
    outer = _span.get()
    _span.set((_of_whole(start), _of_whole(stop)))
    try:
        yield
        report(1, 1)
    finally:
        _span.set(outer)


def steps(items: Collection[T]) -> Iterator[T]:
    """For a loop, in which the work on each item is an equal part."""
    for index, item in enumerate(items):
        with part(index / len(items), (index + 1) / len(items)):
            yield item


def _of_whole(share: float) -> float:
    start, stop = _span.get()
    return start + share * (stop - start)
