"""A model of each kind that can be saved.

Run as a script, it writes those that `saved` lacks, with their predictions. A
file that is there is never written again: every later version must open it as it is.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from scopstats import Expert, auction, scop, stepwise

FOLDER = Path(__file__).parent / "saved"


def halved(values):
    return values / 2


FUNCTIONS = {"halved": halved, "pd.cut": pd.cut}
EXPRESSIONS = (
    "bs(a, df=4) + ns(b, 3) + cc(c, df=3, constraints='center') + poly(t, 2) "
    "+ I(code == '01') + I(grade >= 'mid') + I(day > '2021-03-01') + day.dt.month "
    "+ ifelse(is.na(gap), 0, gap / gap.max()) + C(k, Sum) + as.numeric(factor(g)) "
    "+ te(cr(t, df=3), cr(w, df=3), constraints='center') + I(k %in% c(1, 2) & flag) "
    "+ I(day > day.median()) + scale(sqrt(w)) + poly(a, c, degree=2)"
)


def rows(count, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(-2, 2, (count, 4)), columns=["a", "b", "c", "gap"])
    data["t"], data["w"] = rng.uniform(1, 3, (2, count))
    data["g"] = rng.choice(["p", "q", "ré", None], count)
    data["code"], data["k"] = rng.choice(["01", "02"], count), rng.integers(1, 5, count)
    order = ["low", "mid", "high"]
    data["grade"] = pd.Categorical(rng.choice(order, count), order, ordered=True)
    data["day"] = pd.Timestamp("2021") + pd.to_timedelta(
        rng.integers(0, 200, count), "D"
    )
    data["wait"] = data.day - pd.Timestamp("2021")
    data["flag"], data["site"] = rng.random(count) < 0.5, np.arange(count) % 20
    eta = np.sin(data.a + data.b) + data.a * data.c / 2 + (data.g == "q") + data.gap / 2
    data["y"] = rng.normal(eta, np.exp(eta / 2) / 2)
    data["event"] = np.where(rng.logistic(eta) > 0, "yes", "no")
    data["claims"] = rng.poisson(data.t * np.exp(eta / 2))
    data["cost"] = rng.gamma(3, np.exp(eta / 2))
    data["days"], data["died"] = rng.exponential(np.exp(-eta)), data.t < 2.5
    data["stage"] = np.digitize(rng.logistic(eta), [-1, 0, 2])
    data["kind"] = np.where(rng.logistic(data.a) > 0, "other", data.event)
    data["won"] = rng.binomial(data.k, 1 / (1 + np.exp(-eta)))
    data.loc[::7, "gap"] = np.nan
    return data


def linear(data):
    return stepwise("y ~ (a + b + c + gap + g)**2", data, keep="a * g + I(b**2)")


def logistic(data, **options):
    return scop("event ~ a + b + gap + g", data, **options)


def counts(data):
    return stepwise("claims ~ a * c + gap + offset(log(t))", data, weights="w")


def nonlinear(data):
    return scop("y ~ a + b + c + gap + g + flag", data, nonlinear=True, keep="a")


def with_gaps(data):
    return stepwise(
        "y ~ 1", data, keep="a * gap + is_missing(gap) + a:flag + poly(t, 2)"
    )


def with_clusters(data):
    data = data.assign(a=data.a / 4 + 3 * data.flag, y=data.y + 4 * data.flag)
    experts = Expert.clusters([2], columns=["a"], share=1)
    return auction("y ~ b", data, experts=experts)


def with_other_types(data):
    data = data.assign(g=data.g.astype("category"))
    return stepwise("y ~ 1", data, keep="I(g == 'q') + I(wait.dt.days > 50) + day")


def with_experts(data):
    experts = [Expert.principal_components(2), Expert.clusters([3])]
    return auction("y ~ a + b + c + gap", data, experts=experts, max_degree=2)


def survival(data):
    return stepwise("Surv(days, died) ~ a * c + gap + g + strata(flag, code)", data)


def ordinal(data):
    return stepwise("stage ~ a * c + gap + g", data, family="ordinal")


def multinomial(data):
    return stepwise("kind ~ a * c + gap + g", data)


def panel(data):
    return stepwise("y ~ a * c + gap + g | site + k^flag", data)


MODELS = {
    "selection": linear,
    "empty": lambda data: stepwise("w ~ a + b", data),
    "ols": lambda data: linear(data).refit("ols"),
    "gam": lambda data: linear(data).refit("gam"),
    "empty_gam": lambda data: stepwise("w ~ a + b", data).refit("gam"),
    "index": lambda data: linear(data).refit("index"),
    "logistic": lambda data: logistic(data, cluster="site"),
    "logistic_gam": lambda data: logistic(data).refit("gam"),
    "calibrated": lambda data: logistic(data, family="gaussian").refit("index"),
    "counts": counts,
    "counts_glm": lambda data: counts(data).refit("glm"),
    "gamma": lambda data: stepwise("cost ~ a * c + gap + g", data, family="gamma"),
    "held_out": lambda data: stepwise("y ~ a * c + g", data, holdout=0.5),
    "nonlinear": nonlinear,
    "nonlinear_index": lambda data: nonlinear(data).refit("index"),
    "experts": with_experts,
    "clusters": with_clusters,
    "gaps": with_gaps,
    "gaps_gam": lambda data: with_gaps(data).refit("gam"),
    "other_types": with_other_types,
    "expressions": lambda data: stepwise("y ~ 1", data, keep=EXPRESSIONS),
    "lags": lambda data: stepwise(
        "y ~ 1", data, keep="lag(a, 1:2) + lag(log(t))", order="w"
    ),
    "logged": lambda data: stepwise("log(cost + 1) ~ a * c + g", data),
    "shrunk": lambda data: stepwise("y ~ a * c + gap + g", data).refit("shrunk"),
    "classes_shrunk": lambda data: stepwise("kind ~ a + flag", data).refit("shrunk"),
    "cox": survival,
    "cox_gam": lambda data: survival(data).refit("gam"),
    "classes_ordinal": ordinal,
    "classes_ordinal_gam": lambda data: ordinal(data).refit("gam"),
    "classes_multinomial": multinomial,
    "classes_multinomial_gam": lambda data: multinomial(data).refit("gam"),
    "panel": panel,
    "panel_gam": lambda data: panel(data).refit("gam"),
    "panel_counts": lambda data: stepwise("claims ~ a + offset(log(t)) | site", data),
    "counts_grouped": lambda data: stepwise("cbind(won, k - won) ~ a * c + g", data),
    "counts_tweedie": lambda data: stepwise("claims ~ a + g", data, family="tweedie"),
    "own_functions": lambda data: stepwise(
        "y ~ 1", data, keep="halved(a) + pd.cut(b, [-9, 0, 1, 9])"
    ),
}


def predictions(model, name, data):
    """With every interval that the model has."""
    intervals = ["confidence", "prediction"]
    if name.startswith(("logistic", "counts", "gamma", "cox")):
        intervals = intervals[:1]
    if name.startswith(("calibrated", "classes", "panel")):
        intervals = []
    parts = [model.predict(data, interval=interval) for interval in intervals]
    if name == "logged":
        parts.append(model.predict(data, interval="prediction", unlog=True))
    if name.startswith("cox"):
        parts.append(model.predict(data, times=[0.1, 1]))
    return pd.concat([model.predict(data), *parts], axis=1).to_numpy()


def new_rows():
    """As text gives them, so that no test depends on a random generator."""
    data = pd.read_csv(FOLDER / "new_rows.csv", dtype={"code": str})
    return data.assign(wait=pd.to_timedelta(data.wait))


if __name__ == "__main__":
    if not (FOLDER / "new_rows.csv").exists():
        rows(8, 1).to_csv(FOLDER / "new_rows.csv", index=False, float_format="%.3f")
    for name, make in MODELS.items():
        if not (FOLDER / f"{name}.json").exists():
            model = make(rows(400, 0))
            model.save(FOLDER / f"{name}.json")
            expected = {
                "predictions": predictions(model, name, new_rows()).tolist(),
                "variables": model.variables,
                "report": str(model).splitlines(),
            }
            text = json.dumps(expected, indent=1, ensure_ascii=False)
            (FOLDER / f"{name}.expected.json").write_text(text, encoding="utf-8")
