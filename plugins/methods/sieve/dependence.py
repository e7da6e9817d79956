"""Groups and an order that the caller did not declare, but that the rows show."""

from dataclasses import replace

from benchbed.design.detection import dependence_in_columns
from benchbed.plugins.methods.base.problem import Problem

_WORDS = {"groups": "come in groups that share their errors", "order": "follow one another in time"}


def with_dependence_found(problem: Problem) -> tuple[Problem, str | None]:
    """The problem with what its rows show, and a sentence if that is more than copies of rows.

    Where an order is given, only copies are looked for, and where groups are, nothing.
    """
    design = problem.design
    if design.groups is not None:
        return problem, None
    scores = problem.task.null_residuals(problem.y, design.offset)
    found = dependence_in_columns(problem.X, problem.y, scores, problem.feature_of)
    if design.order is not None:
        found = replace(found, grouped=None, ordered=None)
    order = design.order if found.order is None else found.order
    problem = replace(problem, design=replace(design, groups=found.groups, order=order))
    shown = [key for key, each in zip(_WORDS, (found.grouped, found.ordered), strict=True) if each]
    if not shown:
        return problem, None
    return problem, (
        f"The rows seem to {' and to '.join(_WORDS[key] for key in shown)}, and sieve allows for "
        f"that. Give {' and '.join(shown)} if known, or set dependence=none if the rows are "
        "independent."
    )
