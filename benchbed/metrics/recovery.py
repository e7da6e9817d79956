"""How well a selection matches the true features. A copy stands in for its original."""

from collections.abc import Sequence

import numpy as np

from benchbed.record import Record
from benchbed.seeds import best_first

Sets = Sequence[Sequence[int] | np.ndarray]
Pairs = set[tuple[int, ...]]


def n_selected(record: Record) -> int:
    """Of the candidates. A method that does not select uses them all."""
    if record.selected is None:
        return len(record.features) - len(record.adjusted)
    return len(record.selected)


def fdr(selected: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sum(selected & ~truth) / max(1, selected.sum()))


def null_rate(record: Record, selected: np.ndarray, truth: np.ndarray) -> float | None:
    noise = np.sum(~truth) - len(record.adjusted)
    return float(np.sum(selected & ~truth) / noise) if noise else None


def recall(selected: np.ndarray, originals: np.ndarray) -> float | None:
    """`selected` is a mask, or positions."""
    count = _n_true(originals)
    return _n_true(originals[selected]) / count if count else None


def top_p(record: Record, scores: np.ndarray, originals: np.ndarray) -> float | None:
    return recall(best_first(scores, record.seed)[: _n_true(originals)], originals)


def selection_ap(record: Record, scores: np.ndarray, originals: np.ndarray) -> float | None:
    """A true feature has the best score of its copies. Tied features enter together."""
    scores = np.where(np.isnan(scores), -np.inf, scores)
    noise = np.sort(scores[np.setdiff1d(np.flatnonzero(originals < 0), record.adjusted)])
    true = np.sort([scores[originals == j].max() for j in np.unique(originals[originals >= 0])])
    if not (len(true) and len(noise)):
        return None
    hits, false = (len(each) - np.searchsorted(each, true) for each in (true, noise))
    return float(np.mean(hits / (hits + false)))


def interaction_recall(pairs: Pairs, true_pairs: Pairs) -> float | None:
    return len(pairs & true_pairs) / len(true_pairs) if true_pairs else None


def interaction_fdr(pairs: Pairs, true_pairs: Pairs) -> float:
    return len(pairs - true_pairs) / max(1, len(pairs))


def set_fdr(sets: Sets, truth: np.ndarray) -> float:
    return sum(not truth[list(each)].any() for each in sets) / max(1, len(sets))


def set_recall(sets: Sets, originals: np.ndarray) -> float | None:
    return recall(np.array([feature for each in sets for feature in each], dtype=int), originals)


def set_size(sets: Sets) -> float | None:
    return float(np.mean([len(each) for each in sets])) if len(sets) else None


def set_power(sets: Sets, originals: np.ndarray) -> float | None:
    count, found, power = _n_true(originals), {-1}, 0.0
    for each in sorted(sets, key=len):
        # A true feature counts once, however many sets hold copies of it.
        if new := set(originals[list(each)].tolist()) - found:
            found.add(min(new))
            power += 1 / len(each)
    return power / count if count else None


def _n_true(originals: np.ndarray) -> int:
    return len(np.unique(originals[originals >= 0]))
