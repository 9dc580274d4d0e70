"""Stand-ins, alternatives, joint effects, wild cells and intervals after a search."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

from scopstats import auction, scop, stepwise
from scopstats.data.wild import wild_places
from scopstats.inference.after_search import interval_given_selection
from scopstats.search import joint

every_search = pytest.mark.parametrize("select", [scop, stepwise, auction])


def correlated(rng, rho, n=1000, p=8):
    x = rng.normal(size=(n, p))
    x[:, 1] = rho * x[:, 0] + np.sqrt(1 - rho**2) * x[:, 1]
    return pd.DataFrame(x).add_prefix("x")


@every_search
@pytest.mark.parametrize("flaw", ["gaps", "curve"])
def test_a_correlate_does_not_stand_in(rng, select, flaw):
    data = correlated(rng, 0.7, n=2000)
    y = rng.normal(data.x0, 0.5)
    if flaw == "gaps":
        data.loc[::10, "x0"] = np.nan
    else:
        data = np.exp(data)
    data["y"] = y
    assert "x1" in stepwise("y ~ .", data, test="classical").selected
    assert "x1" not in select("y ~ .", data).variables
    data["y"] += 0.3 * data.x1
    assert "x1" in select("y ~ .", data).variables


def test_a_column_that_is_the_curve_enters(rng):
    data = np.exp(correlated(rng, 0) / 3)
    data["square"], data["y"] = data.x0**2, rng.normal(4 * data.x0 - data.x0**2, 0.1)
    assert set(scop("y ~ .", data).selected) == {"x0", "square"}


def test_the_first_row_of_a_shifted_column_is_dropped(rng):
    data = pd.DataFrame({"y": rng.normal(1, 1, 200).cumsum()})
    data["before"] = data.y.shift(1)
    fit = scop("y ~ .", data)
    assert_allclose(fit.params, smf.ols("y ~ before", data).fit().params)
    assert "before is missing in row 0" in str(fit)
    assert fit.predict(data).notna().all()


@every_search
def test_weights_of_alternatives_are_likelihoods(rng, select):
    data = correlated(rng, 0.99, n=200)
    data["y"] = rng.normal(0.5 * data.x0 + data.x2)
    fit = select("y ~ .", data)
    (term,) = set(fit.selected) - {"x2"}
    weights = fit.alternatives[term]
    assert set(weights.index) == {"x0", "x1"} and weights.idxmax() == term
    rss = [smf.ols(f"y ~ x2 + {name}", data).fit().ssr for name in weights.index]
    # The sandwich can only bring the weights closer.
    assert (
        0.7
        < np.log(weights.iloc[0] / weights.iloc[1]) / (99 * np.log(rss[1] / rss[0]))
        < 1 + 1e-9
    )
    assert fit.alternatives["x2"].to_dict() == {"x2": 1}
    other = weights.index[1]
    assert f"{term}, or {other}" in str(pickle.loads(pickle.dumps(fit)))
    assert fit.explain(other).rival == term
    assert f"cannot tell it from {term}" in fit.explain(other).verdict
    assert [text.get_text() for text in fit.plot("alternatives").texts] in ([other], [])


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_twins_share_the_weight(rng, family):
    data = correlated(rng, 0, n=400)
    data["g"] = pd.cut(data.x0, [-9, -1, 0, 1, 9], labels=list("abcd")).astype(str)
    data["h"], data["twin"] = data.g + "2", -2 * data.x2
    eta = (data.g == "b") + data.x2 / 2
    draws = {"gaussian": rng.normal(eta), "binomial": rng.logistic(2 * eta) > 0}
    data["y"] = draws.get(family, rng.poisson(np.exp(eta)))
    sets = stepwise("y ~ . - x0", data, family=family).alternatives
    assert sorted(sorted(each.index) for each in sets.values()) == [
        ["g", "h"],
        ["twin", "x2"],
    ]
    assert_allclose(pd.concat(sets), 0.5)


def test_a_weak_correlate_is_no_rival(rng):
    data = correlated(rng, -0.25)
    data["y"] = rng.normal(3 * data.x0)
    assert scop("y ~ .", data).explain("x1").rival is None


def test_a_swap_improves_the_fit():
    swaps = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(150, 60)).cumsum(axis=1)
        data = pd.DataFrame(x).add_prefix("x")
        data["y"] = rng.normal(x[:, [8, 20, 32, 44, 56]].sum(axis=1), 6)
        fit = stepwise("y ~ .", data)
        lines = [line for line in str(fit).splitlines() if "(swap)" in line]
        for step in (int(line.split()[0]) for line in lines if " + " in line):
            assert fit.steps.action[step - 1] == "drop"
            assert fit.steps.rsquared[step] > fit.steps.rsquared[step - 2]
            swaps += 1
    assert swaps


def filtration():
    """Montgomery's unreplicated experiment."""
    levels = np.array(list(itertools.product([-1, 1], repeat=4)))[:, ::-1]
    rates = [45, 71, 48, 65, 68, 60, 80, 65, 43, 100, 45, 104, 75, 86, 70, 96]
    return pd.DataFrame(levels, columns=list("ABCD")).assign(y=rates)


@every_search
def test_effects_that_hide_each_other(rng, select):
    fit = select("y ~ .**2", filtration())
    assert sorted(fit.terms) == ["A", "A:C", "A:D", "C", "D"]
    assert len(select("y ~ .**2", filtration(), max_terms=1).selected) <= 1
    data = correlated(rng, 0.99, n=150, p=300)
    data["y"] = rng.normal(7 * (data.x0 - data.x1), 0.5)
    assert stepwise("y ~ .", data, test="classical").selected == []
    assert set(select("y ~ .", data).selected) >= {"x0", "x1"}


def test_the_half_normal_plot_shows_a_saturated_experiment():
    ax = scop("y ~ .**4", filtration()).plot("halfnormal")
    assert {text.get_text() for text in ax.texts} >= {"A", "A:C", "A:D", "D"}


def test_the_nonlinear_search_reaches_a_product_of_three(rng):
    data = correlated(rng, 0, n=400, p=10)
    data["y"] = rng.normal(data.x0 * data.x1 * data.x2, 0.5)
    fit = scop("y ~ .", data, nonlinear=True)
    assert sorted(fit.variables) == ["x0", "x1", "x2"] and fit.rsquared > 0.6


@pytest.fixture
def clean(rng):
    data = correlated(rng, 0, n=200) + 10
    data["y"] = rng.normal(data.x0 + data.x1 + data.x2)
    return data.set_axis([f"r{i}" for i in range(200)])


@every_search
@pytest.mark.parametrize("column", ["y", "x0"])
@pytest.mark.parametrize("rows", [["r7"], ["r1", "r3", "r5", "r7", "r9"]])
def test_wild_cells_are_set_aside_and_named(clean, select, column, rows):
    data = clean.copy()
    data.loc[rows, column] = 9999
    fit = select("y ~ .", data)
    assert {"x0", "x1", "x2"} <= set(fit.selected)
    assert f"{column} = 9999 in row" in " ".join(str(fit).split("\n")[:4])
    assert ", ".join(rows) in " ".join(str(fit).split())
    assert (data.loc[rows, column] == 9999).all()
    blank = select("y ~ .", data.mask(data == 9999))
    assert_allclose(fit.params, blank.params)
    assert "x0" not in select("y ~ .", data, wild="keep").selected


def test_a_wild_cell_among_the_held_out_rows(clean):
    clean.loc[scop("y ~ .", clean, holdout=0.5).held_out[0], "x0"] = -9999
    assert scop("y ~ .", clean, holdout=0.5).params["x0"] > 0.6
    assert scop("y ~ .", clean, missing="raise").nobs == 199


def test_a_rare_payout_is_not_wild(rng):
    y = np.append(rng.choice([0, 2], 500), [100 / 3, 100 / 3])
    assert not len(wild_places(y, 8))
    y[-2:] = 9999
    assert wild_places(y, 8).tolist() == [500, 501]


def test_skew_is_not_wild(rng):
    draws = rng.lognormal(0, 2, (500, 200)), rng.standard_cauchy((500, 200))
    assert sum(len(wild_places(x, 8)) > 0 for x in np.vstack(draws)) <= 3


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_row_of_totals_is_dropped(clean, is_binary):
    data = clean.assign(y=(clean.y > 30) * 1) if is_binary else clean
    fit = scop("y ~ .", pd.concat([data, data.sum().to_frame("Total").T]))
    assert_allclose(fit.params, scop("y ~ .", data).params)
    assert "row Total holds the totals" in str(fit)


def test_the_inner_end_inverts_the_truncated_normal():
    z, bar = np.array([3.6, 4.5, -5.0]), np.full(3, 3.0)
    low, high = interval_given_selection(z, bar, 0.025, stats.norm.isf(0.025), widest=9)
    inner = np.where(z > 0, low, -high)
    passing = stats.norm.sf(3 - inner) + stats.norm.cdf(-3 - inner)
    assert_allclose(stats.norm.sf(abs(z) - inner) / passing, 0.025, rtol=1e-6)


def test_only_selected_terms_pay_for_the_search(rng):
    data = correlated(rng, 0, n=400, p=40)
    data["y"] = rng.normal(0.22 * data.x0 + data.x1 + data.x2)
    fit = scop("y ~ .", data, keep="x2")
    table = fit.table
    plain = fit.refit("ols", data=data).table
    assert_allclose(plain.iloc[:, :5], table.iloc[:, :5])
    assert_allclose(plain.p_search, plain.p_value)
    assert_allclose(
        plain.loc["x2"].iloc[:8].tolist(), table.loc["x2"].iloc[:8].tolist()
    )
    assert 0 < table.ci_low["x0"] < plain.ci_low["x0"] - 0.01
    assert table.ci_low["x1"] == pytest.approx(plain.ci_low["x1"])
    assert table.p_search["x0"] == pytest.approx(1 - (1 - table.p_value["x0"]) ** 39)
    held = scop("y ~ .", data, holdout=0.5).table
    assert_allclose(held.p_search, held.p_value)


def test_sampling_weights_do_not_open_the_joint_look(monkeypatch):
    opened = []
    monkeypatch.setattr(joint, "_survivors", lambda _, terms, __: opened.append(terms))
    for rng in np.random.default_rng(0).spawn(10):
        data = pd.DataFrame(rng.normal(size=(400, 9)), columns=list("yabcdefgh"))
        stepwise("y ~ .**2", data.assign(w=rng.lognormal(size=400)), weights="w")
    assert not [terms for terms in opened if len(terms) > 2]


def test_rare_payouts_are_kept_where_their_group_would_seem_to_differ(rng):
    flag = np.arange(1_000) % 20 == 0
    data = pd.DataFrame({"flag": flag, "x": rng.normal(size=1_000)})
    data["y"] = rng.normal(~flag, 0.3)
    data.loc[[20, 500], "y"] = 24, 27
    fit = scop("y ~ .", data)
    assert fit.selected == [] and fit.nobs == 1_000
    data.loc[[20, 500], "y"] = 9999  # no mean of 1 could hide these
    fit = scop("y ~ .", data)
    assert fit.selected == ["flag"] and fit.nobs == 998


def test_a_sandwich_of_few_clusters_is_checked_by_the_test_of_their_means(rng):
    """With balanced clusters and a variable that is constant in each, that is the F
    test of the means."""
    for _ in range(20):
        x, shared = rng.normal(size=(2, 15))
        y = rng.normal(np.repeat(0.5 * x + shared, 6), 0.3)
        data = pd.DataFrame({"x": np.repeat(x, 6), "y": y, "g": np.arange(90) // 6})
        fit = stepwise("y ~ x", data, cluster="g", rule="fixed", alpha=1)
        of_means = stats.linregress(x, y.reshape(15, 6).mean(axis=1)).pvalue
        assert fit.steps.p_value.iloc[0] >= of_means * (1 - 1e-6)
