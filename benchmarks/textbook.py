"""Effects on real tables, beside the textbook regression of each by statsmodels or lifelines.

python benchmarks/textbook.py

The regression is given the textbook's columns as findings. The textbook's coefficient is scaled to
the same contrast. Both libraries ship these tables.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from lifelines import CoxPHFitter, datasets
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchbed.data import Dataset
from benchbed.data.encoded import encode
from benchbed.explanation.describe import Claim, Describer
from benchbed.tasks import censored

#: The name, the data set, and the ends of each column's interval on the link's scale.
Analysis = tuple[str, Dataset, pd.DataFrame]


def cox(name: str, table: pd.DataFrame, time: str, event: str) -> Analysis:
    X, y = table.drop(columns=[time, event]), censored(table[time], table[event])
    ends = CoxPHFitter().fit(table, time, event).confidence_intervals_
    return f"{name}, Cox", Dataset(X, y, "survival"), ends


def glm(name: str, X: pd.DataFrame, y: pd.Series, task: str, model: Any) -> Analysis:
    ends = model(y, sm.add_constant(X)).fit(disp=0).conf_int()
    return name, Dataset(X, y, task), ends


def analyses() -> Iterator[Analysis]:
    def load(name: str) -> pd.DataFrame:
        return getattr(sm.datasets, name).load_pandas().data

    yield cox("Rossi's recidivism", datasets.load_rossi(), "week", "arrest")
    lung = datasets.load_lung()[["time", "status", "age", "sex", "ph.ecog"]].dropna()
    yield cox("NCCTG lung cancer", lung, "time", "status")
    grades = load("spector")
    yield glm("Spector's grades, logit", grades.iloc[:, :3], grades["GRADE"], "binary", sm.Logit)
    fair = load("fair")
    X = fair[["rate_marriage", "age", "yrs_married", "religious", "educ"]]
    yield glm("Fair's affairs, logit", X, (fair["affairs"] > 0) * 1, "binary", sm.Logit)
    stack = load("stackloss")
    yield glm("Stack loss, OLS", stack.iloc[:, 1:], stack["STACKLOSS"], "regression", sm.OLS)
    rand = load("randhie")
    X = rand[["lncoins", "idp", "disea", "hlthf", "hlthp"]]
    yield glm("RAND's visits, negative binomial", X, rand["mdvis"], "count", sm.NegativeBinomial)
    scots = load("scotland")
    X = scots[["COUTAX", "UNEMPF", "MOR", "ACT"]]
    gamma = sm.GLM(scots["YES"], sm.add_constant(X), sm.families.Gamma(sm.families.links.Log()))
    yield "Scottish vote, gamma", Dataset(X, scots["YES"], "positive"), gamma.fit().conf_int()
    anes = load("anes96")
    X = anes[["selfLR", "age", "educ", "income"]]
    ordered = OrderedModel(anes["PID"], X, distr="logit").fit(method="bfgs", disp=0, maxiter=500)
    yield "ANES party, ordered logit", Dataset(X, anes["PID"], "ordinal"), ordered.conf_int()
    firms = load("grunfeld")
    X, groups = firms[["value", "capital"]], pd.factorize(firms["firm"])[0]
    fixed = sm.OLS(firms["invest"], X.join(pd.get_dummies(firms["firm"], dtype=float)))
    ends = fixed.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True).conf_int()
    yield "Grunfeld's firms, fixed effects", Dataset(X, firms["invest"], "regression", groups), ends


def main() -> None:
    for name, dataset, ends in analyses():
        claims = [Claim([j]) for j in range(dataset.X.shape[1])]
        explanation = Describer(encode(dataset), "y", 0).describe(claims)[0]
        paired = {column for each in explanation.interactions for column in each}
        effects, outside = [e for e in explanation.effects if e.scope != "between"], []
        for each in effects:
            assert isinstance(each.start, float)
            assert isinstance(each.end, float)
            limits = ends.loc[each.feature].to_numpy() * (each.end - each.start)
            low, high = limits if each.measure == "difference" else np.exp(limits)
            if not low <= each.estimate <= high:
                why = [each.shape, *(["interacts"] if each.feature in paired else [])]
                ours = f"{each.estimate:.3g} against {low:.3g} to {high:.3g}"
                outside.append(f"{each.feature} {ours} ({', '.join(filter(None, why))})")
        inside = f"{len(effects) - len(outside)} of {len(effects)}"
        print(f"| {name} | {inside} | {'; '.join(outside)} |", flush=True)


if __name__ == "__main__":
    main()
