"""`refit("shrunk")`."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, special, stats
from test_responses import KINDS, rows, search

from scopstats import (
    ScopError,
    ScopWarning,
    compare,
    load,
    load_dataset,
    scop,
    stepwise,
)
from scopstats.families import LEAST_SQUARES
from scopstats.fitting.outcome import Outcome
from scopstats.models.shrunk import model
from scopstats.models.shrunk.ridge import Ridge
from scopstats.sklearn import ScopClassifier, ScopRegressor


def simulated(n, p, slopes, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n + 2000, p))).add_prefix("x")
    data["y"] = rng.normal(data.iloc[:, : len(slopes)] @ np.array(slopes))
    return data[:n], data[n:]


def rsquared(fit, test):
    return 1 - ((test.y - fit.predict(test)) ** 2).mean() / test.y.var(ddof=0)


@pytest.mark.parametrize("p", [20, 150], ids=["tall", "wide"])
def test_one_kind_is_ridge_regression_with_the_variances_of_reml(rng, p):
    x = rng.normal(size=(100, 8)) @ rng.normal(size=(8, p)) + rng.normal(size=(100, p))
    x -= x.mean(axis=0)
    y = rng.normal(x @ rng.normal(size=p) / np.sqrt(p), 2)
    outcome = Outcome(y, LEAST_SQUARES, np.ones(100), np.zeros(100))
    ridge = Ridge(np.vstack([x.T, np.ones(100)]), np.zeros(p, int), outcome, None)
    ours, contrasts = ridge.fitted([[0]]), linalg.null_space(np.ones((1, 100))).T

    def misfit(logs):
        noise, effect = np.exp(logs)
        covariance = noise * np.eye(99) + effect * contrasts @ x @ x.T @ contrasts.T
        return -stats.multivariate_normal.logpdf(contrasts @ y, cov=covariance)

    # The top is flat, so it is the height that must be right.
    noise, effect = ours.fit.dispersion, ours.fit.dispersion / ours.weights[0]
    least = optimize.minimize(misfit, [1, -4], method="Powell").fun
    assert misfit(np.log([noise, effect])) < least + 0.05
    covariance = np.linalg.inv(x.T @ x / noise + np.eye(p) / effect)
    expected = covariance @ x.T @ y / noise
    gap = ridge.expanded(ours.fit.beta)[0, :-1] - expected
    assert np.linalg.norm(gap) < 0.005 * np.linalg.norm(expected)
    variances = (ridge.covariance_root([ours], np.ones(1))[:, 0, :-1] ** 2).sum(axis=0)
    assert variances.mean() == pytest.approx(covariance.diagonal().mean(), rel=0.1)


def test_it_finds_what_a_strict_list_leaves_out():
    train, test = simulated(300, 80, [0.12] * 80)
    fit = stepwise("y ~ .", train)
    assert rsquared(fit.refit("shrunk"), test) > rsquared(fit, test) + 0.2
    assert "refit('shrunk')" in str(fit)


@pytest.mark.parametrize("p", [20, 1000])
def test_it_costs_little_where_the_truth_is_sparse_or_nothing(p):
    train, test = simulated(200, p, [1, 1, 1])
    fit = stepwise("y ~ .", train)
    assert rsquared(fit.refit("shrunk"), test) > rsquared(fit, test) - 0.015
    assert "refit('shrunk')" not in str(fit)
    train, test = simulated(200, p, [0])
    assert rsquared(stepwise("y ~ .", train).refit("shrunk"), test) > -0.03


def test_on_concrete_it_beats_the_gam_and_its_intervals_hold():
    data = load_dataset("concrete").sample(frac=1, random_state=0)
    train, test = data[:700], data[700:]
    fit = scop("compressive_strength ~ .", train)
    shrunk = fit.refit("shrunk")
    errors = compare({"gam": fit.refit("gam"), "shrunk": shrunk}, test).test_mse
    assert errors.shrunk < errors.gam
    band = shrunk.predict(test, interval="prediction")
    assert (
        0.91 < test.compressive_strength.between(band.lower, band.upper).mean() < 0.98
    )
    assert shrunk.table.share.sum() == pytest.approx(1)
    assert_allclose(shrunk.contributions(train).std(ddof=0)[1:], shrunk.importance)
    pair = next(name for name in shrunk.importance.index if ":" in name)
    assert len(shrunk.plot()) == 8 and shrunk.plot(pair).get_xlabel() in pair
    assert shrunk.plot("importance").get_yticklabels()[0].get_text() in (
        "age",
        "cement",
    )
    plt.close("all")


@pytest.mark.parametrize("options", [{}, {"weights": "w", "cluster": "firm"}])
@pytest.mark.parametrize("kind", KINDS)
def test_every_response(kind, options, tmp_path):
    data = rows()
    offset = "" if kind == "multinomial" else " + offset(w / 10)"
    more = (
        {} if "family" in KINDS[kind][1] or kind != "panel" else {"family": "gaussian"}
    )
    fit = search(kind, data, "a * c + b + g" + offset, **options, **more)
    shrunk = fit.refit("shrunk")
    assert set(shrunk.importance.index[:2]) == {"a", "g"}
    assert set("abcg") == set(
        shrunk.variables
    ) and "The selected variables give" in str(shrunk)
    predicted, parts = shrunk.predict(data), shrunk.contributions(data)
    if kind == "multinomial":
        assert_allclose(parts.v.sum(axis=1), np.log(predicted.v / predicted.u))
    elif kind == "ordinal":
        assert np.ptp(parts.sum(axis=1) - special.logit(predicted.high)) < 1e-9
    else:
        link = {"panel": np.positive, "grouped": special.logit}.get(kind, np.log)
        assert_allclose(parts.sum(axis=1), link(predicted), atol=1e-9)
    shrunk.save(tmp_path / "model.json")
    for again in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(shrunk))):
        assert_allclose(again.predict(data), predicted, rtol=1e-12)
    ours, plain = (each.effects("a") for each in (shrunk, fit))
    assert_allclose(ours.estimate, plain.estimate, atol=2.5 * plain.std_error.max())
    if not options:
        table = fit.validate(3, refit="shrunk").table
        assert 0.7 < table.validated.calibration_slope < 1.3
        assert shrunk.plot("a").get_xlabel() == "a"
        plt.close("all")


def test_clusters_make_it_more_cautious(rng):
    data = pd.DataFrame(rng.normal(size=(30, 11)).repeat(20, axis=0)).add_prefix("x")
    data["y"], data["g"] = rng.normal(data.pop("x10")), np.arange(600) // 20
    plain, clustered = (
        stepwise("y ~ . - g", data, max_terms=0, **options).refit("shrunk")
        for options in ({"order": False}, {"cluster": "g"})
    )
    assert clustered.df < plain.df / 2


def test_other_searches_other_rows_and_no_candidates(df):
    for fit in (scop("y ~ .", df, nonlinear=True), scop("y ~ .", df, holdout=0.5)):
        assert fit.refit("shrunk").nobs == 200
    assert fit.refit("shrunk", data=df[:120]).nobs == 120
    empty = stepwise("y ~ 1", df).refit("shrunk")
    assert_allclose(empty.predict(df), df.y.mean())
    assert "intercept only" in str(empty)


def test_the_estimators_take_it(df):
    x = df.drop(columns="y")
    assert ScopRegressor(refit="shrunk").fit(x, df.y).score(x, df.y) > 0.7
    classes = pd.qcut(df.y, 3, labels=False)
    assert ScopClassifier(refit="shrunk").fit(x, classes).score(x, classes) > 0.6
    with pytest.raises(ScopError, match="gap in a"):
        ScopRegressor(refit="shrunk").fit(x, df.y).predict(x.assign(a=np.nan))


def test_past_its_limit_it_is_refused(df, monkeypatch):
    monkeypatch.setattr(model, "MOST_CELLS", 500)
    with pytest.raises(ScopError, match="Its limits are"):
        stepwise("y ~ .", df).refit("shrunk")


def test_a_variable_that_was_not_selected_cannot_stop_a_prediction(rng, tmp_path):
    train, test = simulated(200, 3, [1])
    train["g"], train["h"] = rng.choice(list("abc"), (2, 200))
    train["y"] += 2 * (train.h == "a")
    model = stepwise("y ~ .", train).refit("shrunk")
    model.save(tmp_path / "model.json")
    known = test[:4].assign(g="a", h="a")
    new = known.assign(g=["a", "z", None, "a"], x2=[*known.x2[:3], np.nan])
    for each in (model, load(tmp_path / "model.json")):
        with pytest.warns(ScopWarning, match=r"x2 \(1 row\), g \(2 rows\).*average"):
            assert np.allclose(each.predict(new), model.predict(known), atol=0.1)
        with pytest.raises(ScopError, match="h. has levels that the model never saw"):
            each.predict(known.assign(h="z"))


def test_it_does_not_miss_an_exact_fit(rng):
    data = pd.DataFrame(rng.normal(size=(120, 12))).add_prefix("x")
    data["mean"] = data.mean(axis=1)
    fit = stepwise("x0 ~ .", data[:70])
    assert np.allclose(fit.refit("shrunk").predict(data[70:]), data.x0[70:], atol=0.01)


def test_counts_that_are_mostly_zero_are_not_fitted_exactly(rng):
    data = pd.DataFrame(rng.normal(size=(90, 12))).add_prefix("x")
    data["y"] = (data.x0 + data.x1 > 0.8) * rng.integers(3, 5, size=90)
    model = stepwise("y ~ .", data, family="poisson").refit("shrunk")
    assert model.mse > 0.05


@pytest.mark.parametrize("kind", ["gam", "shrunk"])
def test_a_lag_is_plotted_as_a_variable_of_its_own(rng, kind):
    data = pd.DataFrame({"x": rng.normal(size=400), "t": range(400)})
    data["y"] = 2 * np.sin(data.x.shift(1)) + rng.normal(size=400) / 4
    model = stepwise("y ~ lag(x, 0:2)", data, order="t").refit(kind)
    assert {"lag(x, 1)", "s(lag(x, 1))"} & set(model.table.index)
    curves = (line.get_data() for line in model.plot("lag(x, 1)").lines)
    x, effect = next(curve for curve in curves if len(curve[0]) == 200)
    assert np.allclose(effect[abs(x) < 1.5], 2 * np.sin(x[abs(x) < 1.5]), atol=0.4)
    plt.close("all")


def test_a_pair_with_a_factor_has_a_curve_for_each_level(rng):
    data = pd.DataFrame({"x": rng.normal(size=400), "g": rng.choice(["a", "b"], 400)})
    data["y"] = rng.normal(data.x * np.where(data.g == "a", 3, 1), 0.3)
    ax = stepwise("y ~ x * g", data).refit("shrunk").plot("g:x")
    curves = {line.get_label(): line.get_data() for line in ax.lines}
    slopes = [np.polyfit(*curves[level], 1)[0] for level in "ab"]
    assert_allclose(slopes, [3, 1], atol=0.2)
    plt.close("all")
