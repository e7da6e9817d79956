"""The checks that look at the target: what gives it away, and how its rows depend on each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchbed.data.checks import dates, dependence
from benchbed.data.checks.censoring import other_endpoints
from benchbed.data.checks.declared import Declared
from benchbed.data.checks.dependence import Identifier
from benchbed.data.checks.leaks import Leak, find_leaks
from benchbed.data.checks.outcome import Outcome
from benchbed.data.checks.screening import Flag
from benchbed.data.clean.uses import Uses
from benchbed.data.decisions import Decision
from benchbed.data.frames import as_matrix
from benchbed.design import as_ranks
from benchbed.design.detection import find_dependence
from benchbed.errors import UserError
from benchbed.sparsity import Matrix


@dataclass(frozen=True, eq=False)
class Checked:
    """A table as the user described it, or after `inspect` has acted on what it shows."""

    X: pd.DataFrame
    outcome: Outcome
    design: Declared
    decisions: Sequence[Decision]
    #: Of a sparse table, all its features. `X` has only some of them.
    whole: Matrix | None = None


def inspect(
    given: Checked,
    uses: Uses,
    unused: pd.DataFrame,
    flags: Mapping[str, Flag],
    dropped: pd.DataFrame,
) -> Checked:
    """`unused` holds the columns with those `flags`, and the order. The user `dropped` others."""
    X, decisions = given.X, list(given.decisions)
    asked = X.columns.intersection([*uses.keep, *uses.adjust, *uses.categorical])
    spare = unused.drop(columns=[*asked, *uses.design.values()], errors="ignore")
    times = dates.read_dates(unused, dropped)
    undated = dropped.drop(columns=list(times), errors="ignore")
    telling = [*dates.telling_dates({n: t for n, t in times.items() if n in spare}, given.outcome)]
    outcomes = {*dates.end_dates(times, given.outcome), *(each.columns[0] for each in telling)}
    times = {name: each for name, each in times.items() if name not in outcomes - {uses.order}}
    decisions += telling
    if "calendar" not in uses.declined:
        offering = {name: each for name, each in times.items() if name in unused}
        X = dates.with_calendar(X, offering, str(uses.target), decisions)
    identifiers = dependence.identifiers([spare, X.drop(columns=asked)], flags, undated)
    others = (each.drop(columns=list(outcomes), errors="ignore") for each in (spare, X, dropped))
    clocks = dependence.clocks(times, *others)
    matrix = as_matrix(X)
    leaks = _leaks(X, matrix, given.outcome, uses, decisions)

    def without(left_out: list[Leak]) -> tuple[Checked, str]:
        said = [each.decision(X.columns[each.columns].tolist()) for each in left_out]
        gone = [name for each in said if each.kind == "leak" for name in each.columns]
        table = replace(given, X=X.drop(columns=gone), decisions=[*decisions, *said])
        if not table.X.size:
            return table, ""
        return _with_design(
            table, as_matrix(table.X) if gone else matrix, uses, identifiers, clocks
        )

    # A patient's label tells the patient's diagnosis. That makes it the groups, and no leak.
    checked, unit = without([each for each in leaks if not each.may_be_groups])
    others_left = [
        each for each in leaks if not each.may_be_groups or X.columns[each.columns[0]] != unit
    ]
    if any(each.may_be_groups for each in others_left):
        checked, unit = without(others_left)
    # A label says nothing about a new group. A number may.
    is_spare = unit in checked.X and unit not in asked and checked.X.shape[1] > len(uses.adjust) + 1
    if is_spare and (unit in identifiers or X[unit].dtype.kind != "f"):
        return replace(checked, X=checked.X.drop(columns=unit))
    return checked


def _leaks(
    X: pd.DataFrame,
    matrix: tuple[np.ndarray, np.ndarray],
    outcome: Outcome,
    uses: Uses,
    decisions: list[Decision],
) -> list[Leak]:
    """Among the columns that the user did not ask for. The others are only pointed out."""
    leaks = find_leaks(*matrix, outcome)
    for names in other_endpoints(X, outcome.y["time"]) if outcome.family.is_censored else ():
        columns = X.columns.get_indexer(names).tolist()
        if not any(each.columns == columns for each in leaks):
            leaks = [each for each in leaks if not {*each.columns} & {*columns}]
            leaks.append(Leak("endpoint", columns))
    for each in leaks:
        name = X.columns[each.columns[0]]
        if each.basis == "copy" and name in uses.adjust and name not in uses.keep:
            raise UserError(
                f"dataset.adjust names '{name}', which is the target in another form, and "
                "gives it away. Take it out of dataset.adjust, or name it in dataset.keep too."
            )
    asked = {*uses.keep, *uses.adjust}
    kept = [each for each in leaks if not asked.isdisjoint(X.columns[each.columns])]
    decisions += [Decision("kept", "leak", X.columns[each.columns].tolist()) for each in kept]
    return [each for each in leaks if each not in kept]


def _with_design(
    table: Checked,
    matrix: tuple[np.ndarray, np.ndarray],
    uses: Uses,
    identifiers: Mapping[str, Identifier],
    clocks: Mapping[str, np.ndarray],
) -> tuple[Checked, str]:
    """With the family, the groups and the order that it shows, and the column of those groups."""
    X, design, outcome = table.X, table.design, table.outcome.chosen(table.X)
    (values, is_label), family = matrix, outcome.family
    y = family.encode_target(outcome.y, outcome.levels)[0]
    found = find_dependence(
        values,
        y,
        family.null_residuals(y, None if design.exposure is None else np.log(design.exposure)),
        is_label=is_label,
        whole=table.whole,
        covariates=X.columns.get_indexer(uses.adjust).tolist(),
        identifiers={name: each.codes for name, each in identifiers.items()},
        clocks=clocks,
        groups="groups" not in uses.declined if design.groups is None else as_ranks(design.groups),
        order="order" not in uses.declined if design.order is None else as_ranks(design.order),
    )
    design = design._replace(
        groups=found.groups if design.groups is None else design.groups,
        order=found.order if design.order is None else design.order,
    )
    decisions = [*table.decisions, *filter(None, [outcome.decision])]
    decisions += dependence.decisions_of(found, X.columns, identifiers)
    return Checked(X, outcome, design, decisions), dependence.grouping_column(found, X.columns)
