"""Rows in order: the filter, `order=`, `lag()` and the check that runs by default."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import linalg, signal
from statsmodels.tsa.arima_process import arma_acf

from scopstats import ScopError, auction, load, scop, stepwise
from scopstats.dependence.autoregression import Filter, burg, is_serial
from scopstats.dependence.runs import Runs


def series(phi, seed, n=200, p=12):
    noise = np.random.default_rng(seed).normal(size=(n + 100, p + 1))
    columns = signal.lfilter([1], [1, -phi], noise, axis=0)[100:]
    return pd.DataFrame(columns[:, 1:]).add_prefix("x").assign(y=columns[:, 0])


def test_burgs_method_is_statsmodels():
    y = series(0.7, 0).y.to_numpy()
    expected = sm.tsa.stattools.pacf_burg(y, 5, demean=False)[0][1:]
    assert_allclose(burg(y[None], 5)[0][0], expected, atol=1e-10)


def test_the_filter_whitens_its_own_autoregression_from_the_first_row(rng):
    found = Filter.fitted_to(signal.lfilter([1], [1, -0.5, -0.3], rng.normal(size=999)))
    assert found.order >= 2
    matrix = found.apply(np.eye(40)).T
    correlations = arma_acf(found.taps / found.taps[0], [1], 40)
    whitened = matrix @ linalg.toeplitz(correlations) @ matrix.T
    assert_allclose(whitened, np.eye(40), atol=1e-8)
    weights = rng.normal(size=(3, 40))
    assert_allclose(found.carried_back(weights) @ matrix, weights, atol=1e-10)


@pytest.mark.parametrize("select", [scop, stepwise, auction])
@pytest.mark.parametrize("phi", [0.8, 1])
def test_unrelated_series_give_nothing(select, phi):
    frames = [series(phi, seed) for seed in range(10)]
    assert sum(bool(select("y ~ .", d, order=False).selected) for d in frames) >= 7
    assert sum(bool(select("y ~ .", d).selected) for d in frames) <= 2


def test_an_effect_is_found_and_its_error_is_that_of_the_true_covariance():
    data = series(0.8, 1, n=2000)
    data["y"] += 0.3 * data.x0
    fit = scop("y ~ .", data)
    assert fit.selected == ["x0"]
    assert "own order" in str(fit) and "order=False" in str(fit)
    weights = np.linalg.pinv(fit.design(data))
    covariance = linalg.toeplitz(0.8 ** np.arange(2000)) / (1 - 0.8**2)
    expected = np.sqrt((weights @ covariance @ weights.T).diagonal())
    assert_allclose(fit.table.std_error, expected, rtol=0.2)
    assert_allclose(fit.refit("ols").result.bse, fit.table.std_error)
    plain = scop("y ~ x0", data, order=False).refit("gam")
    bands = [each.predict(data, "confidence") for each in (fit.refit("gam"), plain)]
    assert (bands[0].upper - bands[0].fit).mean() > 1.5 * (
        bands[1].upper - bands[1].fit
    ).mean()


def test_every_way_to_declare_an_order_agrees():
    data = series(0.8, 2)
    data["y"] += 0.6 * data.x0
    days = pd.date_range("2020", periods=len(data))
    dated = data.assign(day=days)
    fits = [
        stepwise("y ~ .", dated.sample(frac=1, random_state=0), order="day"),
        stepwise("y ~ .", dated.assign(day=days.astype(str)), order="day"),
        stepwise("y ~ . - day", dated[::-1]),
        stepwise("y ~ .", data.set_axis(days).sample(frac=1, random_state=0)),
        stepwise("y ~ .", data.set_axis(days.to_period())),
    ]
    for fit in fits:
        assert (fit.selected, fit.n_candidates) == (fits[0].selected, 12)
        assert fit.selected[0] == "x0"
        assert_allclose(fit.table.std_error, fits[0].table.std_error)
        assert "a series, by" in str(fit)


def test_a_series_is_never_split_at_random():
    data = series(0.8, 3).assign(t=np.arange(200)[::-1])
    assert set(scop("y ~ .", data, order="t", holdout=0.25).held_out) == set(range(50))
    found = scop("y ~ . - t", data, holdout=0.25)
    assert list(found.held_out) == list(range(150, 200))
    assert "not permuted" in str(found)
    assert (found.stability(5).terms < 0.7).all()


def test_a_trend_and_a_season_are_found_and_their_copies_are_not(rng):
    t = np.arange(144)
    shape = t / 40 + np.sin(2 * np.pi * t / 12)
    data = series(0, 4, n=144).add(shape, axis=0)
    assert scop("y ~ .", data).selected == []
    data = series(0.6, 4, n=144).assign(t=t, month=(t % 12).astype(str))
    data["y"] += 3 * shape
    assert set(scop("y ~ x0 + x1 + t + factor(month)", data).variables) == {
        "t",
        "month",
    }


@pytest.mark.parametrize("by", ["y", "near", "x0"])
def test_a_sorted_file_is_no_series(rng, by):
    data = series(0, 5, n=300)
    data["y"] += data.x0 + data.x0**2 / 2 + data.x1
    key = data.assign(near=rng.normal(data.y, 0.3))[by]
    fit = stepwise("y ~ .", data.iloc[np.argsort(key)])
    assert fit.selected == stepwise("y ~ .", data).selected
    assert "Order" not in str(fit)
    classes = data.assign(y=data.y > 0.5)
    blocked = stepwise("y ~ .", classes.sort_values("y"))
    assert blocked.selected == stepwise("y ~ .", classes).selected


def test_rare_events_are_no_series(rng):
    events = rng.random((100, 5000)) < 0.002
    assert sum(is_serial(each * 1.0, 0.005) for each in events) <= 2


def test_a_balanced_panel_is_found_though_no_variable_stands_still(rng):
    columns = np.repeat(rng.normal(size=(25, 9)), 8, axis=0) + rng.normal(size=(200, 9))
    data = pd.DataFrame(columns[:, 1:]).add_prefix("x")
    data["y"] = columns[:, 0] + data.x0 / 2
    data.loc[[3, 50], "y"] = np.nan  # dropped rows must not shift the runs
    fit = scop("y ~ .", data)
    assert "25, by runs of rows" in str(fit) and fit.selected == ["x0"]


def test_a_shared_season_is_not_taken_for_a_panel():
    season = np.sqrt(2) * np.sin(2 * np.pi * np.arange(200) / 12)
    fits = [scop("y ~ .", series(0, i, p=20).add(season, axis=0)) for i in range(10)]
    assert all("a series" in str(fit) for fit in fits)


def test_the_filter_of_runs_whitens_a_random_effect(rng):
    labels = np.repeat(np.arange(3000), rng.integers(1, 6, 3000))
    errors = rng.normal(size=len(labels)) + 2 * rng.normal(size=3000)[labels]
    rows = np.eye(12, len(labels))
    matrix = Runs(labels).whitener(errors)(rows)[:, :20]
    covariance = np.eye(20) + 4 * (labels[:20] == labels[:20, None])
    assert_allclose(matrix @ covariance @ matrix.T, np.eye(12), atol=0.05)


def test_the_interval_of_a_slope_between_random_walks_holds():
    tables = [stepwise("y ~ 1", series(1, i), keep="x0").table for i in range(100)]
    assert np.mean([t.ci_low.x0 < 0 < t.ci_high.x0 for t in tables]) >= 0.87


def test_copies_and_runs_become_clusters(rng):
    data = series(0, 6, n=60)
    data["y"] += data.x0
    copies = pd.concat([data.assign(id=range(60))] * 3).sample(frac=1, random_state=0)
    runs = copies.sort_values("id").assign(y=lambda d: rng.normal(d.y, 0.5))
    for frame, name in ((copies, "repeated rows"), (runs, "runs of rows")):
        fit = stepwise("y ~ . - id", frame)
        declared = stepwise("y ~ .", frame, cluster="id")
        assert f"60, by {name}" in str(fit)
        pd.testing.assert_frame_equal(fit.table, declared.table)


def test_textbook_methods_take_the_rows_as_they_come():
    data = series(1, 7)
    for options in ({"rule": "bic"}, {"test": "classical"}):
        fit = stepwise("y ~ .", data, **options)
        assert fit.selected == stepwise("y ~ .", data, order=False, **options).selected
        assert fit.selected


@pytest.mark.parametrize("lags", ["range(1, 4)", "1:3", "c(1, 2, 3)", "[1, 2, 3]"])
def test_lags_are_candidates(rng, lags):
    data = series(0, 18, n=400)
    drive = data.y + data.x0.shift(2).fillna(0)
    data["y"] = signal.lfilter([1], [1, -0.7], drive)
    fit = scop(f"y ~ lag(y, {lags}) + lag(x0, {lags})", data)
    assert (fit.selected, fit.n_candidates) == (["lag(y, 1)", "lag(x0, 2)"], 6)
    assert "3 with no history" in str(fit)
    expected = smf.ols("y ~ y.shift(1) + x0.shift(2)", data.assign(y=data.y)[1:]).fit()
    assert_allclose(fit.params, expected.params)
    assert_allclose(fit.predict(data)[3:], expected.fittedvalues)
    assert fit.predict(data)[:2].isna().all()


def test_lags_follow_the_order_within_clusters(rng, tmp_path):
    data = pd.DataFrame({"firm": np.repeat(list("abcdefghijkl"), 20)})
    data["year"], data["x"] = np.tile(range(20), 12), rng.normal(size=240)
    data["before"] = data.groupby("firm").x.shift(1)
    data["y"] = rng.normal(data.before.fillna(0))
    data.loc[5, "y"] = np.nan  # its x is still the next row's past
    shuffled = data.sample(frac=1, random_state=0)
    options = {"order": "year", "cluster": "firm"}
    fit = stepwise("y ~ lag(x)", shuffled, **options)
    expected = stepwise("y ~ before", data, cluster="firm", missing="drop")
    assert_allclose(fit.table.iloc[:, :4], expected.table.iloc[:, :4])
    assert_allclose(smf.ols(fit.formula, shuffled).fit().params, fit.params)
    fit.save(tmp_path / "model.json")
    predictions = load(tmp_path / "model.json").predict(shuffled).sort_index()
    assert_allclose(predictions, expected.predict(data))
    held = stepwise("y ~ lag(x)", shuffled, holdout=0.25, **options).held_out
    assert data.year[held].min() == 16  # four of the 19 years that have a past


def test_a_lag_goes_back_in_time_when_the_newest_row_is_first():
    data = series(0, 9)
    data["y"] += 2 * data.x0.shift(1).fillna(0)
    days = pd.date_range("2020", periods=len(data))
    expected = scop("y ~ lag(x0)", data).params
    for frame in (data.set_axis(days), data.assign(day=days)):
        assert_allclose(scop("y ~ lag(x0)", frame[::-1]).params, expected)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ lag(a, -1)", {}, "whole number"),
        ("y ~ lag(a, 1:5000)", {}, "1,000 lags"),
        ("y ~ lag(a, 500)", {}, "no history"),
        ("y ~ lag(a)", {"order": "t"}, "cluster="),
        ("y ~ a", {"order": "g"}, "dates, numbers or ordered"),
        ("y ~ a", {"order": "gappy"}, "missing"),
        ("y ~ a", {"order": True}, "name of a column"),
        ("y ~ a", {"order": "t", "permute": "response"}, "cannot be shuffled"),
    ],
)
def test_bad_orders_and_lags(df, formula, options, message):
    df["t"], df["gappy"] = np.arange(len(df)) // 2, df.a.mask(df.a > 1)
    with pytest.raises(ScopError, match=message):
        scop(formula, df, **options)


def test_a_few_long_runs_do_not_hide_a_plain_effect(rng):
    block = np.arange(6000) // 500
    data = (
        pd.DataFrame(rng.normal(size=(6000, 30))).add_prefix("x").assign(sex=block % 2)
    )
    data["age"] = block + rng.normal(size=6000)
    data["y"] = rng.normal(data.age + 3 * data.sex + rng.normal(size=12)[block])
    steps = scop("y ~ .", data).steps.set_index("term")
    assert steps.p_value.age < 1e-20


def test_a_lag_of_the_response_has_no_bennett_bound(rng):
    y = signal.lfilter([1], [1, -0.6], rng.normal(size=300))
    data = pd.DataFrame({"x": rng.normal(size=300)}).assign(y=lambda d: y + d.x)
    bounds = scop("y ~ x + lag(y, 1)", data).table.p_bennett
    assert bounds["x"] < 1e-6 and bounds.isna().sum() == 1


def test_a_file_nearly_sorted_by_a_rare_event_is_no_series(rng):
    x = rng.normal(size=(1_200, 4))
    y = rng.random(1_200) < 1 / (1 + np.exp(2.5 - 1.5 * x[:, 0] - x[:, 1]))
    data = pd.DataFrame(x, columns=list("abcd")).assign(y=y).sort_values("y")
    data["b"] += np.repeat(rng.normal(0, 0.5, 40), 30)  # measured in batches
    strays = data.index[[-150, -100, -60, -20]]
    data.loc[strays, "y"] = False
    fit = scop("y ~ .", data)
    assert fit.selected == ["a", "b"] and "Order" not in str(fit)
