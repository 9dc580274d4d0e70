"""GAM and index refits."""

import numpy as np
import pandas as pd
import pygam
import pytest
from numpy.testing import assert_allclose

from scopstats import ScopError, load_dataset, scop, simulate, stepwise


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


def test_the_gam_beats_least_squares_on_new_concrete(capsys):
    data = load_dataset("concrete").sample(frac=1, random_state=0)
    train, test = data[:800], data[800:]
    fit = scop("compressive_strength ~ .**2", data=train)
    gam, y = fit.refit("gam"), test.compressive_strength
    assert rmse(gam.predict(test), y) < 0.75 * rmse(fit.predict(test), y)
    assert gam.aic < fit.refit("ols").aic
    assert isinstance(gam.result, pygam.LinearGAM)
    assert "s(age)" in str(gam)
    assert capsys.readouterr().out == ""


def test_each_term_gets_its_own_smoothing(df, rng):
    truth = 5 * df.a + np.sin(3 * df.b)
    df["y"] = truth + 0.3 * rng.standard_normal(200)
    gam = stepwise("y ~ a + b", df, keep="a + b").refit("gam")
    assert gam.table.edf["s(a)"] < 2.5 < 7 < gam.table.edf["s(b)"]
    assert rmse(gam.predict(df), truth) < 0.12
    assert 1 + gam.table.edf.sum() == pytest.approx(
        gam.result.statistics_["edof"], rel=1e-4
    )
    assert_allclose(gam.predict(df), gam.result.predict(df[["a", "b"]].to_numpy()))


def test_terms_by_kind(df):
    df["flag"], df["few"] = (df.c > 0) * 1, np.arange(200) % 3
    terms = "a * b + I(a**2) + g * c + flag + few**2 + g:flag"
    gam = stepwise("y ~ 1", pd.concat([df] * 3), keep=terms).refit("gam")
    assert set(gam.table.index) == {
        *("s(a)", "s(b)", "s(c)", "te(a, b)", "te(g, c)"),
        *("g", "flag", "few", "I(few**2)", "g:flag"),
    }


def test_tensors_fit_curved_products(rng):
    data = pd.DataFrame(rng.uniform(-1, 1, (1000, 2)), columns=["a", "b"])
    data["g"] = rng.choice(["p", "q"], 1000)
    truth = np.sin(2 * data.a) * np.exp(data.b) + data.b**2 * (data.g == "q")
    fit = stepwise("y ~ 1", data.assign(y=rng.normal(truth, 0.2)), keep="a:b + b:g")
    assert (
        rmse(fit.refit("gam").predict(data), truth)
        < 0.05
        < 0.2
        < rmse(fit.predict(data), truth)
    )


def test_factors_and_flags_are_not_shrunk_or_merged(df):
    df["k"], df["flag"] = np.resize([1, 2, 40], 200), (np.arange(200) < 4) * 1e-3
    df["y"] += 5 * (df.k == 2) + 5000 * df.flag
    fit = stepwise("y ~ 1", df, keep="C(k) + flag")
    assert_allclose(fit.refit("gam").predict(df), fit.predict(df), atol=1e-5)


@pytest.mark.parametrize("n", [8, 13, 30, 62])
def test_bases_are_sized_to_the_rows(rng, n):
    data = pd.DataFrame(rng.standard_normal((n, 4)), columns=list("abcd"))
    truth = data.sum(axis=1)
    fit = stepwise("y ~ 1", data.assign(y=rng.normal(truth, 0.1)), keep="a * b + c + d")
    gam = fit.refit("gam")
    assert len(gam.result.coef_) < n
    assert rmse(gam.predict(data), truth) < 0.12


def test_an_outlier_does_not_take_the_knots(df, rng):
    truth = np.sin(2 * df.a)
    df["y"] = rng.normal(truth, 0.1)
    df.loc[0, "a"] = 1e4
    gam = stepwise("y ~ 1", df, keep="a", wild="keep").refit("gam")
    assert rmse(gam.predict(df)[1:], truth[1:]) < 0.08


def test_index_finds_the_link():
    train, test = (simulate.minster(2, n=2000, seed=seed) for seed in (0, 1))
    fit = scop("y ~ .", train.data)
    index = fit.refit("index")
    assert rmse(index.predict(test.data), test.mean) < 0.12
    assert rmse(fit.predict(test.data), test.mean) > 0.25
    bands = index.predict(test.data, interval="prediction")
    assert test.data.y.between(bands.lower, bands.upper).mean() == pytest.approx(
        0.95, abs=0.02
    )


@pytest.mark.parametrize("kind", ["ols", "glm", "gam", "index"])
def test_refit_on_other_rows(df, kind):
    other = df[:120].assign(y=df.y - 4 * df.a)
    refit = stepwise("y ~ .", df).refit(kind, other)
    assert refit.nobs == 120
    assert refit.predict({"a": [1]}).item() == pytest.approx(-2, abs=0.4)


def test_bad_refits(df):
    fit = stepwise("y ~ .", df, keep="b + c + g")
    with pytest.raises(ScopError, match="Choose from 'ols'"):
        fit.refit("forest")
    with pytest.raises(ScopError, match="no column 'y'"):
        fit.refit("ols", df.drop(columns="y"))
    with pytest.raises(ScopError, match="4 rows cannot support"):
        fit.refit("gam", df[:4])
    with pytest.raises(ScopError, match="needs a continuous response"):
        stepwise("I(y > 0) ~ .", df).refit("glm").predict(df, "prediction")
