"""The metrics that every results.csv has, in the order of its columns. New ones go last."""

import math

from benchbed.metrics import prediction, recovery
from benchbed.metrics.metric import POSITIVE, SHARE, Metric

_ALL = (
    Metric(
        "n_features", "features", "context", bounds=POSITIVE, is_count=True,
        formula=lambda record: len(record.features),
    ),
    Metric(
        "n_selected", "features used", "cost", True, POSITIVE, is_count=True,
        formula=recovery.n_selected,
    ),
    Metric(
        "fit_seconds", "seconds per fit", "cost", True, POSITIVE,
        formula=lambda record: record.seconds,
    ),
    Metric(
        "accuracy", "accuracy", bounds=SHARE, chance="baseline", task="classification",
        description="The share of test rows classified correctly.", formula=prediction.accuracy,
    ),
    Metric(
        "balanced_accuracy", "balanced accuracy", bounds=SHARE, task="classification",
        chance="even",
        description="The mean over classes of the share classified correctly.",
        formula=prediction.balanced_accuracy,
    ),
    Metric(
        "auc", "AUC", bounds=SHARE, chance=0.5, task="classification",
        description="The area under the ROC curve.", formula=prediction.auc,
    ),
    Metric(
        "r2", "R²", bounds=(-math.inf, 1.0), chance="baseline", task="regression",
        description="The share of the test rows' variance that is predicted.",
        formula=prediction.r2,
    ),
    Metric(
        "rmse", "RMSE", "prediction", True, POSITIVE, task="regression",
        description="The root mean squared error, in the target's units.", formula=prediction.rmse,
    ),
    Metric(
        "fdr", "FDR", "selection", True, SHARE,
        description="The share of the selected features that are noise.", formula=recovery.fdr,
    ),
    Metric(
        "recall", "recall", "selection", bounds=SHARE,
        description="The share of the true features that are selected.", formula=recovery.recall,
    ),
    Metric(
        "null_rate", "null rate", "selection", True, SHARE,
        description="The share of the noise features that are selected.",
        formula=recovery.null_rate,
    ),
    Metric(
        "top_p", "top-p recovery", "selection", bounds=SHARE,
        description="The share of the p true features among the p highest scores.",
        formula=recovery.top_p,
    ),
    Metric(
        "top_k", "features asked for", "context", bounds=POSITIVE, is_count=True,
        formula=lambda record: record.top_k,
    ),
    Metric("baseline", "score of guessing", "context", formula=prediction.baseline),
    Metric(
        "n_train", "training rows", "context", bounds=POSITIVE, is_count=True,
        formula=lambda record: record.n_train,
    ),
    Metric(
        "n_test", "test rows", "context", bounds=POSITIVE, is_count=True,
        formula=lambda record: len(record.test_rows),
    ),
    Metric(
        "spearman", "rank correlation", bounds=(-1.0, 1.0), chance=0.0,
        description="Spearman's correlation of predictions and test values.",
        formula=prediction.spearman,
    ),
    Metric(
        "set_fdr", "FDR of sets", "sets", True, SHARE,
        description="The share of the sets that hold no true feature.", formula=recovery.set_fdr,
    ),
    Metric(
        "set_recall", "recall of sets", "sets", bounds=SHARE,
        description="The share of the true features that lie in some set.",
        formula=recovery.set_recall,
    ),
    Metric(
        "set_size", "set size", "sets", True, (1.0, math.inf),
        description="The mean number of features in a set.", formula=recovery.set_size,
    ),
    Metric(
        "set_power", "power", "sets", bounds=SHARE,
        description="As recall, but a true set of k features counts 1/k.",
        formula=recovery.set_power,
    ),
    Metric(
        "average_precision", "average precision", bounds=SHARE, task="classification",
        description="The area under the curve of precision against recall.",
        formula=prediction.average_precision,
    ),
    Metric(
        "log_loss", "log loss", "prediction", True, POSITIVE, task="classification",
        description="The mean negative log of the probability given to the true class.",
        formula=prediction.log_loss,
    ),
    Metric(
        "brier", "Brier score", "prediction", True, (0.0, 2.0), task="classification",
        description="The mean squared error of the probabilities.", formula=prediction.brier,
    ),
    Metric(
        "c_index", "concordance", bounds=SHARE, chance=0.5, task="survival",
        description="Of the pairs of test rows whose order is known, the share in which the "
        "earlier event has the higher risk.",
        formula=prediction.c_index,
    ),
    Metric(
        "integrated_brier", "integrated Brier score", "prediction", True, SHARE, task="survival",
        description="The mean squared error of the survival curves, allowing for censoring.",
        formula=prediction.integrated_brier,
    ),
    Metric(
        "poisson_deviance", "Poisson deviance", "prediction", True, POSITIVE, task="count",
        description="The mean Poisson deviance of the test rows' counts.",
        formula=prediction.poisson_deviance,
    ),
    Metric(
        "cpu_seconds", "CPU seconds per fit", "context", True, POSITIVE,
        formula=lambda record: record.cpu_seconds,
    ),
    Metric(
        "peak_memory_mb", "peak memory (MB)", "context", True, POSITIVE,
        formula=lambda record: record.peak_memory_mb,
    ),
    Metric(
        "interaction_recall", "recall of pairs", "selection", bounds=SHARE,
        description="The share of the pairs of features that act together that are reported.",
        formula=recovery.interaction_recall,
    ),
    Metric(
        "interaction_fdr", "FDR of pairs", "selection", True, SHARE,
        description="The share of the reported pairs of features that do not act together.",
        formula=recovery.interaction_fdr,
    ),
    Metric(
        "selection_ap", "ranking AP", "selection", bounds=SHARE,
        description="The average precision of the ranking against the true features.",
        formula=recovery.selection_ap,
    ),
)  # fmt: skip
STANDARD = {metric.name: metric for metric in _ALL}

#: It belongs to a whole job, so it has no formula and no column.
STABILITY = Metric(
    "stability", "stability", "selection", bounds=(-1.0, 1.0),
    description="How alike the selections of the splits are: 1 if equal, about 0 if random.",
)  # fmt: skip
