"""What every figure shares: its style, its panels, and its rendering."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchbed.report.document import Chart
from benchbed.report.wording import shortened

MAX_PANELS = 12
#: Past this many, neither colours nor a legend can tell methods apart.
MAX_METHODS = 20
BLUE, ORANGE, GREEN, GREY, INK = "#0072b2", "#d55e00", "#009e73", "#8a939f", "#1d232b"
# Okabe and Ito's colours survive colour blindness; markers tell methods apart in print.
_COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#555555")
_MARKERS = "osD^vPX"
_STYLE: dict[Any, Any] = {
    # Names stay text: "$" starts no formula, and the viewer supplies any script's glyphs.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "benchbed",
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
    "figure.constrained_layout.h_pad": 0.07,
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
    "lines.markersize": 5,
}


@contextmanager
def drawing() -> Iterator[None]:
    """Draw inside this. It leaves the caller's Matplotlib settings as they were."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def panels(
    titles: Sequence[str], width: float, height: float, columns: int = 3, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, each `width` by `height` inches."""
    rows = ceil(len(titles) / columns)
    columns = ceil(len(titles) / rows)
    figure = Figure((columns * width + 0.5, rows * height + 0.4), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **shared).ravel().tolist()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(shortened(title, int(width * 13)))
    for spare in grid[len(titles) :]:
        spare.remove()
    return figure, grid[: len(titles)]


def method_styles(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    return {
        method: {"color": _COLOURS[at % len(_COLOURS)], "marker": _MARKERS[at % len(_MARKERS)]}
        for at, method in enumerate(methods)
    }


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    """Beside the panels; the figure grows to hold it."""
    labels = [shortened(label, 32) for label in handles]
    legend = figure.legend(handles.values(), [""] * len(labels), loc="outside right upper")
    # Set afterwards, because Matplotlib hides a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    width, height = figure.get_size_inches()
    figure.set_size_inches(
        width + 0.6 + 0.075 * max(map(len, labels)), max(height, 0.3 + 0.2 * len(labels))
    )


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label y = 0, 1, ... from the top down."""
    axes.set_yticks(range(len(names)), [shortened(name, 32) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def is_geometric(values: Sequence[float]) -> bool:
    """Whether these ascending values are wide apart, and crowd the low end of a linear axis."""
    low, middle, high = values[0], values[(len(values) - 1) // 2], values[-1]
    return low > 0 and high >= 16 * low and middle < (low + high) / 3


def cut_note(shown: int, total: int, what: str) -> str:
    return f" The first {shown} of {total:,} {what} are drawn." if total > shown else ""


def render(figure: Figure, name: str, caption: str) -> Chart:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return Chart(name, caption, svg.getvalue())
