"""The realised against the requested false discovery rate, in words and as a table."""

from collections.abc import Sequence

from benchbed.analysis.calibration import POWER, REALISED, CalibrationPoint
from benchbed.report.document import Entry, Headline, Table
from benchbed.report.wording import GAP_NOTE, count, level, listing


def calibration_finding(points: Sequence[CalibrationPoint], alpha: float) -> Headline:
    details = []
    for requested in sorted({point.requested for point in points}):
        rates = (f"{p.method} {p.means[REALISED]:.3f}" for p in points if p.requested == requested)
        details.append(f"Realised where {requested:g} was requested: {listing(rates)}.")
    details.append(
        f"A method exceeds a level when the whole {level(alpha)} interval of its mean lies above "
        "it. One that does not is not thereby shown to keep it."
    )
    if over := list(dict.fromkeys(point.method for point in points if point.exceeds)):
        verb = "exceeds" if len(over) == 1 else "exceed"
        return Headline(f"{listing(over)} {verb} the requested false discovery rate.", details)
    return Headline("No method was shown to exceed the requested false discovery rate.", details)


def averaged_over(points: Sequence[CalibrationPoint]) -> str:
    counts = {point.method: point.problems for point in points}
    if len(set(counts.values())) == 1:
        return f"Means over {count(points[0].problems, 'problem')}."
    each = listing(f"{method} {n:,}" for method, n in counts.items())
    return f"Means over the problems that each method completed, which differ: {each}."


def calibration_table(points: Sequence[CalibrationPoint], alpha: float) -> Table:
    rows = [
        (
            Entry(point.method if point.complete else f"{point.method}*", gap=not point.complete),
            f"{point.requested:g}",
            Entry(f"{point.means[REALISED]:.3f}", strong=point.exceeds),
            f"{point.means[POWER]:.3f}" if POWER in point.means else "",
            " to ".join(f"{end:.3f}" for end in point.intervals.get(REALISED, ())),
            f"{point.worst:.3f}",
            point.worst_dataset,
        )
        for point in points
    ]
    caption = (
        f"The share of false findings, and power. {averaged_over(points)} The {level(alpha)} "
        "interval treats problems as independent; bold marks one that lies above the level."
    )
    if not all(point.complete for point in points):
        caption += GAP_NOTE
    header = ("Method", "Requested", "Realised", "Power", "FDR interval", "Worst FDR", "On")
    return Table("calibration", caption, header, rows, text_columns=(0, 6))
