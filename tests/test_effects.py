"""`effects`, `tidy`, the mean of a logged response, and `validate`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from test_responses import KINDS, rows, search

from scopstats import ScopError, load, scop, simulate, stepwise
from scopstats.dependence.clustered import Clustered
from scopstats.dependence.ordered import Ordered


@pytest.mark.parametrize(
    ("response", "model", "family"),
    [("I(1 * (won > 3))", smf.logit, "auto"), ("count", smf.poisson, "poisson")],
)
def test_effects_are_statsmodels_margins(response, model, family):
    data = rows().assign(flag=lambda d: (d.g == "q") * 1)
    fit = stepwise(f"{response} ~ 1", data, keep="a + flag", family=family)
    theirs = model(f"{response} ~ a + flag", data).fit(disp=0)
    theirs._results.cov_params_default = fit._model.estimates.covariance()
    margins = theirs.get_margeff(dummy=True)
    ours = pd.concat([fit.effects("a"), fit.effects("flag")])
    assert_allclose(ours.estimate, margins.margeff, rtol=1e-6)
    assert_allclose(ours.std_error, margins.margeff_se, rtol=1e-5)


@pytest.mark.parametrize(
    ("response", "family"), [("y", "gaussian"), ("event", "auto"), ("count", "poisson")]
)
def test_effects_are_those_of_rs_predictions(response, family):
    folder = Path(__file__).parent / "reference"
    data, terms = pd.read_csv(folder / "mixed.csv"), "a * b + ns(e, 3) + g * c"
    fit = stepwise(f"{response} ~ 1", data, keep=terms, family=family)
    for name, theirs in json.loads((folder / "effects.json").read_text())[
        response
    ].items():
        ours = fit.effects(name).iloc[-1]
        assert_allclose([ours.estimate, ours.std_error], theirs, rtol=1e-4)


def test_multinomial_effects_are_statsmodels_margins():
    data = rows()
    fit = stepwise("kind ~ 1", data, keep="a + c")
    y, x = data.kind.factorize(sort=True)[0], sm.add_constant(data[["a", "c"]])
    theirs = sm.MNLogit(y, x).fit(disp=0)
    theirs._results.cov_params_default = fit._model.estimates.covariance()
    margins, ours = theirs.get_margeff(), fit.effects("a")
    assert_allclose(ours.estimate, margins.margeff[0], rtol=1e-6)
    assert_allclose(ours.std_error, margins.margeff_se[0], rtol=1e-4)


def test_ordinal_effects_have_the_delta_methods_errors():
    data = rows()
    fit = stepwise("grade ~ 1", data, keep="a + g")
    result = fit.refit("glm").result
    low, high = (fit.design(data.assign(g=level)).to_numpy() for level in "pq")

    def change(params):
        return (
            result.model.predict(params, high) - result.model.predict(params, low)
        ).mean(0)

    slopes = sm.tools.numdiff.approx_fprime(
        result.params.to_numpy(), change, centered=True
    )
    ours = fit.effects("g").loc["g: q against p"]
    assert_allclose(ours.estimate, change(result.params.to_numpy()), atol=1e-8)
    errors = np.sqrt(np.diag(slopes @ result.cov_params().to_numpy() @ slopes.T))
    # Ours leaves out a covariance that is 0 if the odds are proportional.
    assert_allclose(ours.std_error, errors, rtol=0.05)


@pytest.mark.parametrize("kind", ["spline", "gam", "index", "ridges"])
def test_a_slope_goes_through_curves_and_products(df, kind):
    df["y"] += df.a * df.b + (df.g == "q") * df.a
    fit = stepwise("y ~ 1", df, keep="ns(a, 3) + a:b + a:g")
    if kind == "ridges":
        fit = scop("y ~ .", df, nonlinear=True)
    elif kind != "spline":
        fit = stepwise("y ~ 1", df, keep="a * b + a * g").refit(kind)
    up, down = (fit.predict(df.assign(a=df.a + step)) for step in (1e-4, -1e-4))
    slopes = (up - down) / 2e-4
    ours = fit.effects("a", by="g", data=df)
    assert_allclose(ours.estimate, slopes.groupby(df.g).mean(), rtol=1e-3)
    assert ours.std_error.between(0.02, 0.5).all()


@pytest.mark.parametrize("kind", KINDS)
def test_effects_for_every_response(kind):
    data = rows()
    fit = search(kind, data, "1", keep="a * g + b")
    for model in (fit, fit.refit("gam")):
        high, low = (model.predict(data.assign(g=level)) for level in "qp")
        change = np.log(high / low) if "Surv" in KINDS[kind][0] else high - low
        ours = model.effects("g").iloc[: np.size(change.mean())]
        assert_allclose(ours.estimate, change.mean(), rtol=1e-6, atol=1e-9)
        assert (ours.std_error > 0).all() and model.effects("b").notna().all(axis=None)
    if kind == "panel":
        assert_allclose(fit.effects("b").std_error, fit.table.std_error.b, rtol=1e-5)


def test_the_effect_of_a_lagged_variable_is_the_sum_over_its_lags(rng):
    data = pd.DataFrame({"x": rng.normal(size=200), "t": range(200)})
    data["y"] = data.x + 2 * data.x.shift(2) + rng.normal(size=200)
    fit = stepwise("y ~ 1", data, keep="lag(x, 0:2)", order="t")
    assert fit.effects("x").estimate.item() == pytest.approx(fit.params[1:].sum())


def test_an_infinite_slope_is_taken_over_a_step(rng):
    data = pd.DataFrame({"k": rng.poisson(2, 300)})
    fit = stepwise("y ~ sqrt(k)", data.assign(y=rng.normal(2 * np.sqrt(data.k))))
    low, high = (data.k - 1).clip(0), (data.k + 1).clip(0, data.k.max())
    slope = fit.params.iloc[1] * (np.sqrt(high) - np.sqrt(low)) / (high - low)
    assert fit.effects("k").estimate["k: slope over ±1"] == pytest.approx(slope.mean())


def test_the_slope_of_a_logarithm_over_many_orders_of_size(rng):
    x = np.exp(3 * rng.normal(size=300))
    fit = stepwise("y ~ log(x)", pd.DataFrame({"x": x, "y": rng.normal(np.log(x))}))
    slope = fit.params.iloc[1] * np.mean(1 / x)
    assert fit.effects("x").estimate.item() == pytest.approx(slope, rel=0.01)


def test_the_shrunk_models_slope_is_not_that_of_its_ranks(rng):
    x = rng.exponential(size=300) * (rng.random(300) < 0.5)
    data = pd.DataFrame({"x": x, "y": rng.normal(np.sin(2 * x) + x, 0.3)})
    ours = stepwise("y ~ x", data).refit("shrunk").effects("x").estimate.item()
    assert ours == pytest.approx(np.mean(2 * np.cos(2 * x) + 1), abs=0.4)


def test_effects_heed_frequencies_and_offsets(rng):
    t = rng.uniform(1, 5, 300)
    data = pd.DataFrame({"t": t, "c": rng.poisson(t**2), "n": 1 + 3 * (t > 3)})
    fit = stepwise("c ~ log(t) + offset(log(t))", data, frequency="n")
    slopes = (fit.predict(data.assign(t=t + 1e-6)) - fit.predict(data)) / 1e-6
    for ours in (fit.effects("t"), fit.effects("t", data=data)):
        expected = np.average(slopes, weights=data.n)
        assert ours.estimate.item() == pytest.approx(expected, rel=1e-4)


def test_effects_names_what_it_lacks(df):
    fit = stepwise("y ~ a + b", df)
    with pytest.raises(ScopError, match="'b' is not among.*adjust"):
        fit.effects("b")
    with pytest.raises(ScopError, match="data=df"):
        fit.effects("a", by="g")
    with pytest.raises(ScopError, match="in steps"):
        stepwise("y ~ I(a > 0)", df).effects("a")


def test_the_mean_of_a_logged_response(rng, tmp_path):
    x = rng.normal(size=20_000)
    sd = np.where(x > 0, 1.2, 0.5)
    data = pd.DataFrame({"x": x, "cost": np.exp(rng.normal(3 + x, sd))})
    new = pd.DataFrame({"x": [-1, 1]})
    for left in ("log(cost)", "log10(cost)", "log1p(cost)", "log(cost + 0.01)"):
        stepwise(f"{left} ~ x", data, wild="keep").save(tmp_path / "m.json")
        mean = load(tmp_path / "m.json").predict(new, unlog=True)
        assert_allclose(mean, np.exp([2 + 0.5**2 / 2, 4 + 1.2**2 / 2]), rtol=0.15)
    fit = stepwise("log(cost) ~ x", data)
    band, logs = (
        fit.predict(new, interval="prediction", unlog=u) for u in (True, False)
    )
    assert_allclose(band.upper, np.exp(logs.upper))
    with pytest.raises(ScopError, match="needs least squares on the logarithm"):
        stepwise("sqrt(cost) ~ x", data).predict(new, unlog=True)


def test_tidy_has_ratios_reference_rows_and_any_level(df):
    fit = stepwise("I(y > 0) ~ 1", df, keep="a + relevel(g, ref='q')", cluster="b")
    table = fit.tidy(exponentiate=True, level=0.9)
    assert table.level.tolist() == ["", "", "q", "p", "r"]
    assert table.query("reference").estimate.tolist() == [1]
    result = fit.refit("glm").result
    own = table.query("~reference")[["ci_low", "ci_high"]]
    assert_allclose(own, np.exp(result.conf_int(0.1)))
    ax = fit.plot("forest")
    assert (
        ax.get_xscale() == "log" and [t.get_text() for t in ax.texts][1] == "reference"
    )
    for text in (str(fit), fit.summary().as_html(), fit.summary().as_latex()):
        assert "Odds ratio" in text and f"{table.estimate[1]:#.4g}" in text
    with pytest.raises(ScopError, match="differences"):
        stepwise("y ~ a", df).tidy(exponentiate=True)


def test_the_report_gives_centres_and_folds_a_large_kept_factor(df):
    df["site"] = (np.arange(200) % 20).astype(str)
    text = str(stepwise("y ~ 1", df, keep="a * b + C(site)"))
    assert f"a at {df.a.mean():#.4g}" in " ".join(text.split())
    assert "19 rows in" in " ".join(text.split()) and "site)[7]" not in text


def test_validation_is_the_search_repeated_by_hand(df):
    df["fold"] = np.arange(200) % 4
    df["y"] += df.b / 6
    validation = stepwise("y ~ .", df, rule="aic", cluster="fold").validate(4)
    errors, chosen = [], []
    for k in range(4):
        fit = stepwise("y ~ . - fold", df[df.fold != k], rule="aic")
        errors += (df.y - fit.predict(df))[df.fold == k].tolist()
        chosen += fit.terms
    expected = 1 - np.mean(np.square(errors)) / df.y.var(ddof=0)
    assert validation.table.validated.rsquared == pytest.approx(expected)
    assert (
        validation.terms.to_dict() == (pd.Series(chosen).value_counts() / 4).to_dict()
    )
    assert validation.table.apparent.calibration_slope == pytest.approx(1, abs=1e-3)


def test_on_noise_it_sees_through_aic():
    noise = simulate.stock_market(n=300, p=40).data
    scores = stepwise("I(y > 0) ~ .", noise, rule="aic").validate(5).table
    assert scores.apparent.auc > 0.6 and abs(scores.validated.auc - 0.5) < 0.08
    assert scores.validated.deviance_explained < 0
    assert scores.validated.calibration_slope < 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_validation_for_every_response(kind):
    validation = search(kind, rows(), "a + b + g").validate(4)
    table = validation.table
    assert_allclose(table.validated, table.apparent, atol=0.15)
    assert (table.std_error > 0).all() and validation.terms.a == 1
    assert "Validated" in str(validation) and validation.plot().get_xlabel()


def test_folds_keep_clusters_whole_and_never_learn_from_the_future(rng):
    labels, times = rng.integers(12, size=100), rng.integers(40, size=100) * 1.0
    folds = list(Clustered(labels).folds(np.zeros(100), 4, rng))
    assert (sum(held for _, held in folds) == 1).all()
    assert all(not set(labels[seen]) & set(labels[held]) for seen, held in folds)
    for seen, held in Ordered(times, "").folds(np.zeros(100), 4, rng):
        assert times[seen].max() < times[held].min()
    with pytest.raises(ScopError, match="at most 12"):
        Clustered(labels).folds(np.zeros(100), 13, rng)
