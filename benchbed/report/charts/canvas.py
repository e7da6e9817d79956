"""What every figure shares: its style, its panels, and its rendering at two widths."""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from math import ceil, floor, isfinite, log10
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import NullFormatter

from benchbed.analysis.jobs import JobResult
from benchbed.report.document import Chart
from benchbed.report.wording import shortened

MAX_PANELS = 12
#: Past this many, neither colours nor a legend can tell methods apart.
MAX_METHODS = 20
#: As many as a legend tells apart at a glance, and as can be named beside a panel.
MAX_IN_LEGEND, MAX_NAMED = 8, 30
#: In inches: the width of a phone's page, and the most that prints with legible labels.
NARROW, WIDE = 3.7, 8.4
BLUE, ORANGE, GREEN, GREY, INK = "#0072b2", "#d55e00", "#009e73", "#8a939f", "#1d232b"
#: Hollow, so that one marker cannot hide another, and whole also on the edge of a panel.
MARKER: dict[str, Any] = {"fillstyle": "none", "markeredgewidth": 1.1, "clip_on": False}
# Okabe and Ito's colours survive colour blindness; markers tell methods apart in print.
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#555555")
# There are 11 and 13 of these, so a pair of the two repeats only after 143.
_LINE_COLOURS = (*COLOURS, "#8c510a", "#7f9a00", "#b2182b")
_MARKERS = (
    *(("o", 4), ("s", 6.5), ("D", 7.5), ("^", 9), ("v", 9), ("+", 9), ("x", 7)),
    *(("<", 8), (">", 8), ("p", 8), ("*", 10), ("h", 8), ("d", 8)),
)
_STYLE: dict[Any, Any] = {
    # Names stay text: "$" starts no formula, and the viewer supplies any script's glyphs.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "benchbed",
    # Publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.labelsize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    # A fixed position spares measuring every axis again to place each title.
    "axes.titley": 1.0,
    "figure.autolayout": False,
    "figure.constrained_layout.h_pad": 0.07,
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "lines.markersize": 5,
}


@contextmanager
def drawing(pdf: bool = True) -> Iterator[None]:
    """Draw inside this. It leaves the caller's Matplotlib settings as they were."""
    style: dict[Any, Any] = _STYLE | {"savefig.format": "pdf" if pdf else "svg"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def panels(
    titles: Sequence[str], size: tuple[float, float] | None = None, columns: int = 3, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, of `size` inches or of one that suits their number."""
    width, height = size or {1: (5.2, 3), 2: (3.6, 2.3), 4: (3.6, 2.3)}.get(len(titles), (2.6, 2.1))
    rows = ceil(len(titles) / columns)
    columns = ceil(len(titles) / rows)
    figure = Figure((min(WIDE, columns * width + 0.5), rows * height + 0.4))
    grid = figure.subplots(rows, columns, squeeze=False, **shared).ravel().tolist()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(shortened(title, int(min(width, NARROW - 0.5) * 13)))
    for spare in grid[len(titles) :]:
        spare.remove()
    return figure, grid[: len(titles)]


def job_titles(results: Sequence[JobResult]) -> list[str]:
    one_method = len(results) > 1 and len({result.method for result in results}) == 1
    titles = (r.dataset if one_method else f"{r.method} on {r.dataset}" for r in results)
    return [title if r.complete else f"{title}*" for title, r in zip(titles, results, strict=True)]


def method_styles(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The first few markers have sizes at which they can be seen around one another."""
    styles = zip(methods, cycle(_LINE_COLOURS), cycle(_MARKERS))
    return {
        method: {"color": colour, "marker": marker, "markersize": size, **MARKER}
        for method, colour, (marker, size) in styles
    }


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label y = 0, 1, ... from the top down."""
    axes.set_yticks(range(len(names)), [shortened(name, 28) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x")


def name_points(axes: Axes, points: Mapping[str, tuple[tuple[float, float], str]]) -> None:
    """Names stand evenly beside the panel, in the order of the points that they are joined to."""
    ordered = sorted(points.items(), key=lambda named: -named[1][0][1])
    for at, (name, (point, colour)) in enumerate(ordered):
        axes.annotate(
            shortened(name, 20),
            point,
            (1.1, 1 - (at + 0.5) / len(points)),
            textcoords="axes fraction",
            va="center",
            fontsize=8,
            color=colour,
            arrowprops={
                "arrowstyle": "-",
                "color": colour,
                "lw": 0.5,
                "ls": ":",
                "relpos": (0, 0.5),
            },
        )


def axis_unit(axis: Axis, values: Iterable[float]) -> float:
    """What to divide the values by; the ticks multiply it back.

    Matplotlib takes numbers near 1e-300 for zero, and overflows near 1e300.
    """
    largest = max((abs(value) for value in values if isfinite(value)), default=0)
    if largest == 0 or 1e-4 < largest < 1e6:
        return 1.0
    unit = 10.0 ** max(-307, floor(log10(largest)))
    axis.set_major_formatter(lambda value, _: f"{value * unit:.4g}")
    return unit


def is_geometric(values: Sequence[float]) -> bool:
    """Whether these ascending values are wide apart, and crowd the low end of a linear axis."""
    low, middle, high = values[0], values[(len(values) - 1) // 2], values[-1]
    return low > 0 and high >= 16 * low and middle < (low + high) / 3


def log_scale(axis: Axis) -> None:
    """With ticks in plain numbers, since the style sets no formulas."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    axis.set_major_formatter(lambda value, _: f"{value:,g}")
    axis.set_minor_formatter(NullFormatter())


def cut_note(shown: int, total: int, what: str) -> str:
    return f" The first {shown} of {total:,} {what} are drawn." if total > shown else ""


def render(
    figure: Figure,
    name: str,
    caption: str,
    legend: Mapping[str, Any] | None = None,
    tallest: float = 2.6,
) -> Chart:
    """The figure as it is, and for a phone with its panels stacked, each at most `tallest`."""
    width, height = figure.get_size_inches()
    wide, pdf = _with_legend(figure, width, height, legend or {}), to_pdf(figure)
    rows = figure.axes[0].get_gridspec().nrows  # type: ignore[union-attr]
    stacked = figure.add_gridspec(len(figure.axes), 1)
    for at, axes in enumerate(figure.axes):
        axes.set_subplotspec(stacked[at])
        axes.tick_params(labelleft=True)
    height = min(height - 0.4, max(tallest, 0.3 + 0.18 * len(figure.axes[0].get_yticks())) * rows)
    narrow = _with_legend(figure, NARROW, height / rows * len(figure.axes) + 0.4, legend or {})
    return Chart(name, caption, wide, narrow, pdf)


def to_svg(figure: Figure) -> bytes:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def to_pdf(figure: Figure) -> bytes:
    """Empty unless `drawing` asked for it: embedding the font takes a tenth of a second."""
    pdf = io.BytesIO()
    if matplotlib.rcParams["savefig.format"] == "pdf":
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return pdf.getvalue()


def _with_legend(figure: Figure, width: float, height: float, handles: Mapping[str, Any]) -> bytes:
    """The legend stands above the panels, where it costs them no width."""
    figure.legends.clear()
    if labels := [shortened(label, 40) for label in handles]:
        columns = max(1, int(width / (0.55 + 0.072 * max(map(len, labels)))))
        blank = [""] * len(labels)
        legend = figure.legend(handles.values(), blank, loc="outside upper center", ncols=columns)
        # Set afterwards, because Matplotlib hides a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        height += 0.15 + 0.2 * ceil(len(labels) / columns)
    figure.set_size_inches(width, height)
    # As the figure's own engine, it would make savefig draw everything twice.
    ConstrainedLayoutEngine().execute(figure)
    return to_svg(figure)
