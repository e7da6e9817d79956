"""How a study's rows were gathered. Nothing here knows the outcome's family."""

from benchbed.design.design import Design, as_exposure, as_ranks, as_weights, at_rows, cluster_sums

__all__ = ["Design", "as_exposure", "as_ranks", "as_weights", "at_rows", "cluster_sums"]
