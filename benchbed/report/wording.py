"""Numbers and names as the reader sees them."""

import re
from collections.abc import Iterable

from benchbed.results.study import DatasetInfo

_METRIC_NAMES = {
    "n_features": "features",
    "n_selected": "features used",
    "fit_seconds": "seconds per fit",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "r2": "R²",
    "rmse": "RMSE",
    "spearman": "rank correlation",
    "fdr": "FDR",
    "null_rate": "null rate",
    "top_p": "top-p recovery",
}
_TASKS = {
    "binary": "binary classification",
    "multiclass": "multiclass classification",
    "regression": "regression",
}
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def metric_name(*metrics: str) -> str:
    return " or ".join(_METRIC_NAMES.get(metric, metric) for metric in metrics)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float | None, metric: str = "") -> str:
    if value is None:
        return ""
    if metric in ("n_selected", "n_features", "top_k"):
        return f"{value:,.1f}"
    if abs(value) >= 1e7 or (metric == "rmse" and 0 < abs(value) < 0.01):
        return f"{value:.3g}"
    decimals = 3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0
    return f"{value:z,.{decimals}f}"


def mean_count(value: float) -> str:
    return number(value, "n_selected").removesuffix(".0")


def percent(share: float) -> str:
    """Rounding never turns "almost always" into 100%, or "once" into 0%."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def p_number(p: float | None) -> str:
    if p is None:
        return ""
    return "< 0.0001" if p < 1e-4 else f"{p:.4f}"


def p_phrase(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.3g}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(names: Iterable[str], limit: int = 8, joint: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    shown = list(names)
    if len(shown) > limit + 1:
        shown = [*shown[:limit], f"{len(shown) - limit:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def task_name(info: DatasetInfo) -> str:
    return _TASKS[info.task]


def describe(info: DatasetInfo) -> str:
    return f"{task_name(info)}, {count(info.n_rows, 'row')}, {count(len(info.features), 'feature')}"


def printable(text: str) -> str:
    """One line, without the characters that steer a terminal or break XML."""
    return _CONTROLS.sub(" ", text)


def shortened(text: str, width: int) -> str:
    """Cut from the middle: long names tend to differ at one end."""
    text = printable(text)
    if len(text) <= width:
        return text
    return f"{text[: width // 2]}…{text[width // 2 - width + 1 :]}"
