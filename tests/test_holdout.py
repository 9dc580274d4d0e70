"""Estimates that are valid after selection."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from scopstats import Expert, ScopError, auction, scop, simulate, stepwise


def test_the_search_and_the_estimates_use_different_rows(df):
    fit = stepwise("y ~ .", df, holdout=0.3)
    held = fit.held_out
    assert fit.nobs == len(held) == 60
    assert "140 searched, 60 held out" in str(fit)
    assert "valid after selection" in str(fit.refit("gam"))
    pd.testing.assert_frame_equal(fit.steps, stepwise("y ~ .", df.drop(held)).steps)
    expected = smf.ols(fit.formula, df.loc[held]).fit(cov_type="HC3", use_t=True)
    assert_allclose(fit.table.p_value, expected.pvalues)
    assert_allclose(fit.table[["ci_low", "ci_high"]], expected.conf_int())


def test_the_seed_sets_the_split(df):
    first, again, other = (
        list(scop("y ~ .", df, holdout=0.5, seed=seed).held_out) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_lax_search_on_noise_leaves_honest_p_values():
    held, reused = [], []
    for seed in range(40):
        data = simulate.stock_market(200, 40, seed=seed).data
        options = {"rule": "fixed", "test": "classical", "alpha": 0.15}
        held += list(stepwise("y ~ .", data, holdout=0.5, **options).table.p_value[1:])
        reused += list(stepwise("y ~ .", data, **options).table.p_value[1:])
    assert np.mean(np.less(held, 0.05)) < 0.1 < 0.25 < np.mean(np.less(reused, 0.05))


@pytest.mark.parametrize("seed", range(5))
def test_the_split_respects_events_and_clusters(df, seed):
    df["site"], df["rare"] = np.arange(200) // 5, np.arange(200) % 25 == 0
    for options in ({}, {"cluster": "site"}):
        fit = stepwise("rare ~ a", df, holdout=0.25, seed=seed, **options)
        held = df.loc[fit.held_out]
        assert (len(held), held.rare.sum()) == (50, 2)
    assert set(held.site.value_counts()) == {5}


def test_levels_and_gaps_that_the_held_out_rows_lack(df):
    searched = df.index.difference(stepwise("y ~ a", df, holdout=0.5).held_out)
    df.loc[searched[:3], "g"], df.loc[searched[3], "a"] = "first", np.nan
    df["y"] += 3 * (df.g == "r")
    df["rare"] = np.where(df.g == "first", "yes", "no")
    fit = stepwise("y ~ a", df, keep="g + rare", holdout=0.5)
    assert "Reference levels: g[p]" in str(fit)
    assert "No held-out row has g[first], rare[yes]" in str(fit)
    assert fit.params["g[T.r]"] == pytest.approx(3, abs=0.6)
    for model in (fit, fit.refit("gam")):
        with pytest.raises(ScopError, match="never saw, in 3 rows"):
            model.predict(df)
        assert model.predict(df, unseen="nan").isna().equals(df.g == "first")


def test_a_nonlinear_model_keeps_the_directions_of_its_search():
    data = simulate.minster(3, n=800).data
    fit = scop("y ~ .", data, nonlinear=True, holdout=0.4)
    alone = scop("y ~ .", data.drop(fit.held_out), nonlinear=True)
    assert_allclose(fit.theta / fit.theta["x1"], alone.theta / alone.theta["x1"])
    assert fit.rsquared > 0.7


@pytest.mark.parametrize(
    ("share", "message"),
    [
        (0, "share between"),
        (30, "share between"),
        (True, "share between"),
        (0.01, "held-out part has 2 rows"),
        (0.99, "search has 2 rows"),
    ],
)
def test_bad_shares(df, share, message):
    with pytest.raises(ScopError, match=message):
        scop("y ~ .", df, holdout=share)


def test_features_that_come_as_values_are_refused(df):
    expert = Expert(lambda model: [{"ab": model.data.a * model.data.b}])
    with pytest.raises(ScopError, match="Split the data yourself"):
        auction("y ~ a", df, experts=expert, holdout=0.5)
