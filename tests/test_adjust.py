"""`adjust`, and the adjusted estimate beside a kept term."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import signal, special
from test_responses import KINDS, rows

from scopstats import ScopError, adjust, scop, stepwise


def confounded(seed, n=500, p=20):
    """The exposure does nothing."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
    cause = data.x0 + data.x1 + data.x2
    return data.assign(t=(rng.normal(cause) > 0) * 1, y=rng.normal(0.12 * cause))


def flat(report):
    return " ".join(str(report).split())


def test_with_room_it_is_the_full_regression():
    data = confounded(0)
    effect = adjust("y ~ .", data, exposure="t")
    for table, terms in ((effect.table, data.columns[:-1]), (effect.crude, ["t"])):
        fit = smf.ols("y ~ " + "+".join(terms), data).fit(cov_type="HC3", use_t=True)
        expected = [fit.params.t, fit.bse.t, fit.pvalues.t, *fit.conf_int().loc["t"]]
        assert list(table) == ["estimate", "std_error", "p_value", "ci_low", "ci_high"]
        assert_allclose(table.loc["t"], expected)
    assert effect.adjusted_for == list(data.columns[:-2])
    assert "all the candidates" in flat(effect)
    assert str(pickle.loads(pickle.dumps(effect))) == str(effect)


def test_in_wide_data_it_keeps_what_moves_the_exposure():
    effects = [adjust("y ~ .", confounded(seed, 200, 400), "t") for seed in range(10)]
    assert all({"x0", "x1", "x2"} <= set(each.adjusted_for) for each in effects)
    assert max(len(each.adjusted_for) for each in effects) < 30
    assert sum(each.table.p_value.item() < 0.05 for each in effects) <= 2


def test_with_few_events_one_score_stands_for_the_confounders(rng):
    data = confounded(1, 1000, 60)
    data["y"] = rng.logistic(data.t + data.x0 - 3) > 0
    effect = adjust("y ~ .", data, "t")
    assert "exposure_score" in effect.adjusted_for and len(effect.adjusted_for) < 8
    assert effect.table.ci_low.item() < 1 < effect.table.ci_high.item()


def test_no_product_with_the_exposure_is_a_confounder(df):
    effect = adjust("y ~ .**2", df.assign(t=np.exp(df.c)).drop(columns="c"), "log(t)")
    assert set(effect.adjusted_for) == {"a", "b", "g", "a:b", "a:g", "b:g"} | {
        "I(a**2)",
        "I(b**2)",
    }


@pytest.mark.parametrize("kind", KINDS)
def test_every_family_and_a_factor(kind):
    data, (formula, options) = rows(), KINDS[kind]
    effect = adjust(formula.format("a + c"), data, "g", **options)
    full = stepwise(formula.format(1), data, keep="a + c + g", **options).table
    assert_allclose(effect.table.estimate, full.estimate[full.term == "g"], atol=1e-7)
    ratios = effect.table.std_error.to_numpy() / full.std_error[full.term == "g"]
    assert ratios.between(1 - 1e-6, 1.03).all()
    assert effect.tidy().query("reference").level.unique().tolist() == ["p"]
    assert ("Difference" if kind == "panel" else "ratio") in str(effect)
    assert "q, r against p" in effect.plot().get_xlabel().replace("\n", " ")


def test_subgroups_are_separate_fits_and_their_test_counts_them(rng):
    data = confounded(2, p=4).assign(sex=rng.choice(["f", "m"], 500))
    data["y"] += 1.5 * data.t * (data.sex == "f")
    effect = adjust("y ~ .", data, "t", by=["sex", "x3"])
    parts = [adjust("y ~ .", data[data.sex == k], "t").table.iloc[0] for k in "fm"]
    assert_allclose(effect.table.loc["sex"], parts)
    z = (parts[0].estimate - parts[1].estimate) / np.hypot(
        *(p.std_error for p in parts)
    )
    p_value, p_search = effect.differences.loc["sex"]
    assert special.ndtri(p_value / 2) == pytest.approx(-abs(z), rel=0.05)
    assert p_search == pytest.approx(2 * p_value, rel=0.01) and p_search < 0.01
    assert len(effect.table.loc["x3"]) == 3 and len(effect.tidy()) == 6


def test_a_subgroup_with_no_estimate_is_named():
    data = confounded(3, p=3).assign(site=lambda d: np.where(d.x0 > 1.5, "far", "near"))
    data.loc[data.site == "far", "t"] = 1
    effect = adjust("y ~ .", data, "t", by="site")
    assert "No estimate where site is far" in flat(effect)
    assert np.isnan(effect.differences.p_value.item())


@pytest.mark.parametrize("is_binary", [True, False])
def test_poor_overlap_is_reported(rng, is_binary):
    data = confounded(4, p=3)
    cause = rng.normal(data.x0, 0.2)
    data["t"] = cause > 0 if is_binary else cause
    assert "Poor overlap" in flat(adjust("y ~ .", data, "t"))
    assert "Poor overlap" not in flat(adjust("y ~ . - x0", data, "t"))


def test_rows_without_the_exposure_are_dropped_and_never_filled():
    data = confounded(5, p=3)
    effect = adjust("y ~ .", data.assign(t=data.t.mask(data.index < 50)), "t")
    assert_allclose(effect.table, adjust("y ~ .", data[50:], "t").table)
    assert "50 with no exposure" in flat(effect)


@pytest.mark.parametrize(
    ("exposure", "options", "message"),
    [
        ("a + b", {}, "must be one variable"),
        ("a:b", {}, "must be one variable"),
        ("aa", {}, "Did you mean 'a'"),
        ("y", {}, "cannot be a predictor"),
        ("one", {}, "constant"),
        ("twice", {}, "determine twice"),
        ("b", {"by": "b"}, "is the exposure"),
        ("b", {"by": "one"}, "from 2 to 100 subgroups"),
        ("b", {"holdout": 0.5}, "holdout= does not apply"),
    ],
)
def test_bad_input(df, exposure, options, message):
    with pytest.raises(ScopError, match=message):
        adjust("y ~ .", df.assign(one=1, twice=2 * df.a), exposure, **options)


@pytest.mark.parametrize("options", [{}, {"holdout": 0.5}])
def test_a_kept_term_shows_its_adjusted_estimate(options):
    data = confounded(0)
    fit = scop("y ~ .", data, keep="t", **options)
    estimated = data.loc[fit.held_out] if options else data
    full = smf.ols("y ~ " + "+".join(data.columns[:-1]), estimated).fit().params.t
    (row,) = (line for line in str(fit).splitlines() if line.startswith("t (kept)"))
    assert_allclose([*map(float, row.split()[2:4])], [fit.params.t, full], rtol=1e-3)
    assert "use adjust()" in flat(fit)


def test_a_randomised_term_needs_none(df):
    assert "Adjusted" not in str(scop("y ~ .", df, keep="b"))


@pytest.mark.parametrize("exposure", ["lag(x, 1)", "lag(x, 2)"])
def test_the_exposures_other_lags_are_confounders(rng, exposure):
    x = pd.Series(rng.normal(size=600)).rolling(4).sum()
    data = pd.DataFrame({"x": x, "y": x + rng.normal(size=600), "t": range(600)})
    effect = adjust("y ~ lag(x, 0:2)", data.dropna(), exposure, order="t")
    assert effect.crude.estimate.item() > 0.3
    assert abs(effect.table.estimate.item()) < 0.15


@pytest.mark.parametrize("rho", [0, 0.6])
def test_a_panel_is_clustered_if_its_errors_follow_each_other(rng, rho):
    x, errors = signal.lfilter([1], [1, -rho], rng.normal(size=(2, 48, 7)))
    state, year = np.indices((48, 7)).reshape(2, -1)
    data = pd.DataFrame({"x": x.ravel(), "y": errors.ravel()})
    data = data.assign(state=state, year=year)
    effect = partial(adjust, "y ~ x | state + year", data, "x")
    plain, clustered = effect(order=False).table, effect(cluster="state").table
    assert_allclose(effect().table, clustered if rho else plain)


def test_products_with_the_exposure_are_named_as_left_out(df):
    assert "Products with a are left out" in str(adjust("y ~ a * g + b", df, "a"))
    assert "left out" not in str(adjust("y ~ a + g * b", df, "a"))
