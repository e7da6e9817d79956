"""The checks that look at the target: what gives it away, and how its rows depend on each other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchbed.data.checks import dependence
from benchbed.data.checks.censoring import other_endpoints
from benchbed.data.checks.declared import Declared
from benchbed.data.checks.leaks import Leak, find_leaks
from benchbed.data.checks.outcome import Outcome
from benchbed.data.checks.screening import DATES, Flag, screen
from benchbed.data.clean.calendar import as_dates, offered_parts
from benchbed.data.clean.uses import Uses
from benchbed.data.decisions import Decision
from benchbed.data.frames import as_matrix, sample_rows
from benchbed.design import as_ranks
from benchbed.design.detection import Dependence, find_dependence
from benchbed.errors import UserError

#: The most date columns that are looked at.
_MOST_DATES = 4


@dataclass(eq=False)
class Inspection:
    """`run` brings each field up to date with what the table shows."""

    X: pd.DataFrame
    outcome: Outcome
    uses: Uses
    design: Declared
    decisions: list[Decision]

    def run(self, unused: pd.DataFrame, flags: Mapping[str, Flag], dropped: pd.DataFrame) -> None:
        """`unused` holds columns with those `flags`, and the order. The user `dropped` others."""
        uses, by_values = self.uses, self.outcome
        dates = self._dates(unused, flags, dropped)
        asked = self.X.columns.intersection([*uses.keep, *uses.adjust, *uses.categorical])
        spare = unused.drop(columns=[*asked, *uses.design.values()], errors="ignore")
        undated = dropped.drop(columns=list(dates), errors="ignore")
        named = dependence.identifiers([spare, self.X.drop(columns=asked)], flags, undated)
        clocks = dependence.clocks(dates, spare, self.X, dropped)

        (values, is_label), names = as_matrix(self.X), self.X.columns
        leaks = self._leaks_to_act_on(values, is_label)
        # A patient's label tells the patient's diagnosis. That makes it the groups, and no leak.
        doubtful = [each for each in leaks if each.may_be_groups]
        while True:
            gone = [
                j
                for each in leaks
                if each.is_left_out and each not in doubtful
                for j in each.columns
            ]
            kept = np.setdiff1d(np.arange(len(names)), gone)
            self.outcome = (
                by_values.chosen(self.X.drop(columns=names[gone])) if len(kept) else by_values
            )
            found = self._dependence(
                values[:, kept] if gone else values, is_label[kept], named, clocks
            )
            unit = dependence.grouping_column(found, names[kept])
            cleared = [each for each in doubtful if names[each.columns[0]] == unit]
            leaks = [each for each in leaks if each not in cleared]
            if len(cleared) == len(doubtful):
                break
            doubtful = []

        self.decisions += filter(None, [self.outcome.decision])
        self.decisions += [_leak_decision(each, names[each.columns].tolist()) for each in leaks]
        self.decisions += dependence.decisions_of(found, names[kept], named)
        parts = {"groups": found.groups, "order": found.order}
        self.design = self.design._replace(**{k: v for k, v in parts.items() if v is not None})
        self.X = self.X.drop(columns=names[gone])
        # A label says nothing about a new group. A number may.
        is_spare = unit in self.X and unit not in asked and len(kept) > len(uses.adjust) + 1
        if is_spare and (unit in named or self.X[unit].dtype.kind != "f"):
            self.X = self.X.drop(columns=unit)

    def _dates(
        self, unused: pd.DataFrame, flags: Mapping[str, Flag], dropped: pd.DataFrame
    ) -> dict[str, pd.Series]:
        """Those that may order the rows. Unless the user dropped them, they add features too."""
        dated = [unused[name] for name in unused if flags.get(name) is DATES]
        for table in unused.drop(columns=list(flags)), dropped:
            head = screen(table.iloc[sample_rows(len(table), 2000)])
            dated += [table[name] for name, flag in head.items() if flag is DATES]
        dates = {str(column.name): as_dates(column) for column in dated[:_MOST_DATES]}
        for name in list(self._telling_dates({n: d for n, d in dates.items() if n in unused})):
            del dates[name]
        y, family = self.outcome.y, self.outcome.family
        if not family.has_classes:
            length = y["time"] if family.is_censored else y
            for name in set(dependence.end_dates(dates, length, family.is_censored)) - {
                self.uses.order
            }:
                del dates[name]
        if "calendar" not in self.uses.declined:
            self._add_calendar({name: each for name, each in dates.items() if name in unused})
        return dates

    def _telling_dates(self, dates: Mapping[str, pd.Series]) -> Iterator[str]:
        """A date, such as that of cancelling, that is there for one outcome only."""
        gaps = [name for name, each in dates.items() if each.hasnans and name not in self.X]
        if not gaps:
            return
        values = np.column_stack([np.where(dates[name].isna(), np.nan, 1.0) for name in gaps])
        for leak in self._leaks(values, np.zeros(len(gaps), bool)):
            if leak.basis == "presence":
                self.decisions.append(_leak_decision(leak, [gaps[leak.columns[0]]]))
                yield gaps[leak.columns[0]]

    def _add_calendar(self, dates: Mapping[str, pd.Series]) -> None:
        parts = {
            part: values
            for name, each in dates.items()
            for part, values in offered_parts(name, each).items()
            if part not in self.X and part != self.uses.target
        }
        if parts:
            self.X = pd.concat([self.X, pd.DataFrame(parts)], axis=1)
            self.decisions.append(Decision("calendar", "date", [*parts], "dataset.calendar=false"))

    def _leaks(self, values: np.ndarray, is_label: np.ndarray) -> list[Leak]:
        y, family = self.outcome.y, self.outcome.family
        if family.has_classes:
            return find_leaks(values, is_label, pd.factorize(y)[0], has_classes=True)
        numbers = y["time"] if family.is_censored else y
        leaks = find_leaks(values, is_label, numbers, has_classes=False)
        # Whether there was an event, or any amount at all, can be given away too.
        happened = y["event"] if family.is_censored else y != 0
        if family.is_censored or 0.02 < happened.mean() < 0.9:
            found = [each.columns for each in leaks]
            leaks += [
                each
                for each in find_leaks(values, is_label, happened.astype(int), has_classes=True)
                if each.columns not in found and (family.is_censored or each.basis == "presence")
            ]
        return leaks

    def _leaks_to_act_on(self, values: np.ndarray, is_label: np.ndarray) -> list[Leak]:
        leaks = self._leaks(values, is_label)
        if self.outcome.family.is_censored:
            for names in other_endpoints(self.X, self.outcome.y["time"]):
                columns = self.X.columns.get_indexer(names).tolist()
                if not any(each.columns == columns for each in leaks):
                    leaks = [each for each in leaks if not {*each.columns} & {*columns}]
                    leaks.append(Leak("endpoint", columns))
        return [each for each in leaks if self._is_acted_on(each)]

    def _is_acted_on(self, leak: Leak) -> bool:
        names = set(self.X.columns[leak.columns])
        if names & set(self.uses.keep):
            return False
        if leak.basis == "copy" and names & set(self.uses.adjust):
            raise UserError(
                f"dataset.adjust names '{names.pop()}', which is the target in another form, and "
                "gives it away. Take it out of dataset.adjust, or name it in dataset.keep too."
            )
        return not names & set(self.uses.adjust)

    def _dependence(
        self,
        values: np.ndarray,
        is_label: np.ndarray,
        named: Mapping[str, dependence.Identifier],
        clocks: Mapping[str, np.ndarray],
    ) -> Dependence:
        if not values.size:
            return Dependence()
        family, design, declined = self.outcome.family, self.design, self.uses.declined
        y = family.encode_target(self.outcome.y, self.outcome.levels)[0]
        return find_dependence(
            values,
            y,
            family.null_residuals(y, None if design.exposure is None else np.log(design.exposure)),
            is_label=is_label,
            identifiers={name: each.codes for name, each in named.items()},
            clocks=clocks,
            groups="groups" not in declined if design.groups is None else as_ranks(design.groups),
            order="order" not in declined if design.order is None else as_ranks(design.order),
        )


def _leak_decision(leak: Leak, names: list[str]) -> Decision:
    if not leak.is_left_out:
        return Decision("formula", "column", names)
    kept = names[0] if len(names) == 1 else f"[{','.join(names)}]"
    return Decision("leak", leak.basis, names, f"dataset.keep={kept}", strength=leak.share)
