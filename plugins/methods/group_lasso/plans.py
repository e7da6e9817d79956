"""Work written as *plans*: generators that yield the jobs they need and are sent the fits.

So one piece of code serves a single estimator, and all the splits of a study in one GPU batch.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

from benchbed import progress
from benchbed.nn.jobs import Fit, Job

Result = TypeVar("Result")
Plan = Generator[list[Job], list[Fit], Result]


def run_together(plans: Sequence[Plan[None]], train: Callable[[list[Job]], list[Fit]]) -> None:
    """Run plans side by side, with each round of their jobs in one call of `train`."""
    # Each plan keeps its own place in `progress`, and the first one's is shown.
    contexts = {plan: copy_context() for plan in plans}
    waiting = {plan: contexts[plan].run(next, plan) for plan in plans}
    try:
        while waiting:
            jobs = list(chain.from_iterable(waiting.values()))
            fits = iter(contexts[next(iter(waiting))].run(train, jobs))
            answered, waiting = waiting, {}
            for plan, asked in answered.items():
                with suppress(StopIteration):
                    waiting[plan] = contexts[plan].run(plan.send, list(islice(fits, len(asked))))
    finally:
        for plan, context in contexts.items():
            context.run(plan.close)


def as_part(start: float, stop: float, plan: Plan[Result]) -> Plan[Result]:
    """`plan`, as that part of the progress."""
    with progress.part(start, stop):
        return (yield from plan)
