"""Each method's colour and marker, which it keeps in every chart of a report."""

from collections.abc import Mapping
from typing import Any

from benchbed.analysis.analyse import Analysis
from benchbed.report.charts.canvas import method_styles

#: By the label of a method or of a line: arguments of Matplotlib's `plot`.
Styles = Mapping[str, Mapping[str, Any]]


def study_styles(analysis: Analysis) -> Styles:
    """The best methods get the colours that are easiest to tell apart."""
    ranking = analysis.ranking
    lines = (name for curves in analysis.curves for name in curves.lines)
    labels = [
        *(point.method for point in analysis.calibration),
        *(curve.method for curve in analysis.power_curves),
        *(ranking.comparison.mean_ranks if ranking.comparison else ()),
        *(standing.method for standing in analysis.standings),
        *ranking.by_method,
        *lines,
        *(result.job.method.name for result in analysis.results),
        *(figure.method for figure in analysis.study.published),
    ]
    return method_styles(dict.fromkeys(labels))
