"""The data sets that cannot tell methods apart, since a control does as well as the best."""

from benchbed.analysis.ranking import Ranking


def uninformative(ranking: Ranking, control: str | None) -> list[str]:
    """Those where the best lead over `control` is within the margin, or its standard error."""
    sign, found = -1 if ranking.lower_is_better else 1, []
    # A new method must not choose the data sets that it is placed on.
    is_placed = "leaderboard" in ranking.study.config
    for dataset, results in ranking.by_dataset.items():
        chance = results.get(control or "")
        if chance is None or not chance.complete or chance.score is None:
            continue
        metric = chance.score_metric
        leads = [
            (sign * (each.score - chance.score), each)
            for method, each in results.items()
            if each is not chance and each.complete and each.score is not None
            if ranking.is_stored(method) or not is_placed
        ]
        if leads:
            lead, best = max(leads, key=lambda pair: pair[0])
            paired = best.lead_over(chance.values.get(metric, {}), metric)
            if lead <= max(ranking.margin, paired.error if paired else 0):
                found.append(dataset)
    return found
