"""Survival, classes, trials, costs and panels: each can do what a number can."""

import pickle
import re
from dataclasses import replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import special

from scopstats import (
    ScopError,
    ScopWarning,
    auction,
    compare,
    cop,
    load,
    scop,
    stepwise,
)
from scopstats.fitting import groups
from scopstats.fitting.fit import Fit
from scopstats.fitting.screens import screen_for

KINDS = {
    "cox": ("Surv(time, event) ~ {}", {}),
    "strata": ("Surv(start, start + time, event) ~ {} + strata(year)", {}),
    "grouped": ("cbind(won, 6 - won) ~ {}", {}),
    "tweedie": ("cost ~ {}", {"family": "tweedie"}),
    "ordinal": ("grade ~ {}", {}),
    "multinomial": ("kind ~ {}", {}),
    "panel": ("y ~ {} | firm + year", {}),
    "counts": ("count ~ {} | firm", {"family": "poisson"}),
}
TERMS = "(a + b + c + g)**2"
SEARCHES = {
    "scop": scop,
    "weights and clusters": partial(scop, weights="w", cluster="firm"),
    "a series": partial(stepwise, order="day"),
    "held out": partial(stepwise, holdout=0.4),
    "bic": partial(stepwise, rule="bic"),
    "auction": auction,
}


def rows(strength=1.0, n=400, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    data["g"], data["w"] = rng.choice(["p", "q", "r"], n), rng.uniform(1, 2, n)
    data["firm"], data["year"] = rng.integers(40, size=n), rng.integers(5, size=n)
    data["day"], data["start"] = rng.permutation(n), rng.uniform(0, 0.3, n)
    eta, level = strength * (data.a + 1.5 * (data.g == "q")), rng.normal(size=40)
    data["time"], data["event"] = rng.exponential(np.exp(-eta)), rng.random(n) < 0.7
    data["won"] = rng.binomial(6, special.expit(eta))
    data["cost"] = rng.gamma(rng.poisson(np.exp(eta / 2)), np.exp(eta / 2))
    ends, names = [-np.inf, -1, 1, np.inf], ["low", "mid", "high"]
    data["grade"] = pd.cut(rng.logistic(1.5 * eta), ends, labels=names)
    utilities = rng.gumbel(size=(3, n)) + np.outer([0, 1, -1], eta)
    data["kind"] = np.array(["u", "v", "z"])[utilities.argmax(axis=0)]
    data["y"] = rng.normal(eta + level[data.firm] + data.year)
    data["count"] = rng.poisson(np.exp(1 + (eta + level[data.firm]) / 2))
    data.loc[:9, "b"] = np.nan
    return data


def search(kind, data, terms=TERMS, by=stepwise, **more):
    formula, options = KINDS[kind]
    return by(formula.format(terms), data, **options, **more)


@pytest.mark.parametrize(
    ("by", "strength"), [("scop", 0), *((name, 1) for name in SEARCHES)]
)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore:The model would go far")
def test_everything_works(kind, by, strength, tmp_path):
    data = rows(strength)
    fit = search(kind, data, by=SEARCHES[by])
    assert {"a", "g"} <= set(fit.terms) if strength else fit.terms == []
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
    assert "Rows" in fit.summary().as_html() and "Rows" in fit.summary().as_latex()
    table = fit.table
    assert ((table.ci_low < table.estimate) & (table.estimate < table.ci_high)).all()
    for term in ("a", "g", "is_missing(b)", "a:c"):
        why = fit.explain(term)
        assert (why.status == "selected") == (term in fit.selected)
        assert why.tests.p_value.between(0, 1).all()
    assert (fit.stability(2).variables.get("a", 0) == 1) == strength
    gam = fit.refit("gam")
    for model in (fit, gam):
        model.save(tmp_path / "model.json")
        predicted = model.predict(data, unseen="nan")
        assert np.isfinite(predicted.to_numpy()).mean() > 0.9
        again = load(tmp_path / "model.json").predict(data, unseen="nan")
        assert_allclose(again, predicted, rtol=1e-12)
    assert gam.table.p_value.get("s(a)", 1) < 1e-3 or not strength
    scores = compare({"linear": fit, "gam": gam}, data, unseen="nan")
    measure = "test_concordance" if "Surv" in KINDS[kind][0] else "test_mse"
    assert scores[measure].gam == pytest.approx(scores[measure].linear, rel=0.5)
    if by == "scop":
        for name in ("path", "coefficients", "residuals", "halfnormal", "alternatives"):
            assert fit.plot(name).get_xlabel()
        assert np.size(gam.plot()) == max(len(fit.variables), 1)
        plt.close("all")


@pytest.mark.parametrize("kind", KINDS)
def test_a_gain_is_the_score_statistic_and_the_screen_has_it(kind):
    """Against differences of the deviance, with the candidate as an offset."""
    found = search(kind, rows(), "a + b + g + a:c", max_terms=2, weights="w")
    path = found._rerun._search.path
    fit, space = path.fit, path.space
    gain, rank = screen_for(space, fit).gains()
    for index in np.flatnonzero(rank):
        columns = space.columns(space.term(index))
        assert gain[index] == pytest.approx(fit.added(columns).gain[0], rel=1e-6)
    if kind in ("multinomial", "tweedie"):  # several slopes; the expected information
        return
    column, outcome, step = space.columns((1,))[0], fit.outcome, 1e-3
    below, at, above = (
        Fit(replace(outcome, offset=k * step * column), fit.span) for k in (-1, 0, 1)
    )
    slope = (above.deviance - below.deviance) / (2 * step)
    bend = (above.deviance - 2 * at.deviance + below.deviance) / step**2
    assert fit.added(column[None]).gain[0] == pytest.approx(
        slope**2 / bend / 2, rel=1e-4
    )


def test_the_multinomial_gain_is_statsmodels_score_statistic():
    import statsmodels.api as sm

    data = rows()
    fit = stepwise("kind ~ c", data, keep="a", test="classical")
    y, x = data.kind.factorize(sort=True)[0], sm.add_constant(data[["a", "c"]])
    params = np.insert(fit.params.to_numpy().reshape(2, 2), 2, 0, axis=1).ravel()
    score, hessian = sm.MNLogit(y, x).score(params), sm.MNLogit(y, x).hessian(params)
    statistic = -score @ np.linalg.solve(hessian, score)
    assert fit.explain("c").p_value == pytest.approx(special.chdtrc(2, statistic))


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_the_rows_changes_nothing(kind):
    data = rows()
    key = re.search(r"time|won|cost|grade|kind|count|y", KINDS[kind][0])[0]
    first, second = (search(kind, each) for each in (data, data.sort_values(key)))
    assert_frame_equal(first.table, second.table, rtol=1e-6)


def test_the_reference_class_changes_neither_tests_nor_predictions():
    data = rows()
    other = data.assign(kind=pd.Categorical(data.kind, ["z", "u", "v"]))
    first, second = (search("multinomial", each) for each in (data, other))
    assert_allclose(first.steps.p_value, second.steps.p_value, rtol=1e-5)
    for a, b in ((first, second), (first.refit("gam"), second.refit("gam"))):
        assert_allclose(a.predict(data), b.predict(data)[["u", "v", "z"]], atol=1e-4)


@pytest.mark.filterwarnings("ignore:The model would go far")
@pytest.mark.parametrize("kind", [*KINDS, "plain"])
def test_a_frequency_is_so_many_rows(kind):
    data = rows(n=200).assign(n=np.arange(200) % 4)
    long = data.loc[data.index.repeat(data.n)].reset_index(drop=True)
    formula, options = KINDS.get(kind, ("y ~ {}", {}))
    first = stepwise(formula.format(TERMS), data, frequency="n", **options)
    second = stepwise(formula.format(TERMS), long, order=False, **options)
    assert_frame_equal(first.table, second.table, rtol=1e-6)
    assert first.nobs == second.nobs and "50 with zero frequency" in " ".join(
        str(first).split()
    )
    if kind == "plain":
        scores = compare({"short": first}, data).test_mse.short
        assert scores == pytest.approx(first.refit("ols").mse)


@pytest.mark.parametrize(
    ("coding", "options"),
    [
        ((0, 1), {}),
        ((1, 2), {}),
        (("1", "2"), {}),
        (("No", "Yes"), {}),
        (("survived", "died"), {"event": "died"}),
        ((1, 0), {"event": 0}),
    ],
)
def test_events_in_any_coding(coding, options):
    data = rows()
    coded = data.assign(
        event=np.array(coding)[data.event * 1], time=data.time.astype(str)
    )
    fit = stepwise("Surv(time=time, event=event) ~ a + g", coded, **options)
    assert_frame_equal(fit.table, search("cox", data, "a + g").table)
    assert f"event = {coding[1]}, in {data.event.sum()} rows" in str(fit)


def spoilt(**cells):
    def spoil(data):
        for name, value in cells.items():
            data[name] = data[name].astype(object).mask(data.index == 3, value)
        return data

    return spoil


@pytest.mark.parametrize(
    ("formula", "spoil", "options", "message"),
    [
        ("Surv(time, event) ~ a", spoilt(time=-1), {}, "time is negative in 1 row"),
        ("Surv(start, time, event) ~ a", spoilt(), {}, "time is not after start"),
        ("Surv(time, a > 9) ~ c", spoilt(), {}, "no event"),
        ("Surv(time, year) ~ c", spoilt(), {}, "not clear which is the event"),
        ("Surv(time, g) ~ c", spoilt(), {"event": "x"}, "never 'x'"),
        ("Surv(event, time) ~ c", spoilt(), {}, "just 0 or 1"),
        ("Surv(g, event) ~ c", spoilt(), {}, "g must be one column of times"),
        ("Surv(time) ~ c", spoilt(), {}, r"Write Surv\(time, event\)"),
        ("Surv(time, event, type='left') ~ c", spoilt(), {}, "Only right censoring"),
        ("Surv(time, event) ~ a + time", spoilt(), {}, "cannot be a predictor"),
        ("Surv(time, event) ~ a | firm", spoilt(), {}, "strata"),
        ("Surv(time, event) ~ a + strata(day)", spoilt(), {}, "only its own row"),
        ("Surv(time, event) ~ a * strata(g)", spoilt(), {}, "stands alone"),
        ("Surv(time, event) ~ a", spoilt(), {"family": "gamma"}, "does not go with"),
        ("Surv(time, event) ~ a", spoilt(), {"test": "bennett"}, "'bennett'.*'cox'"),
        ("time ~ a", spoilt(), {"family": "cox"}, "needs Surv"),
        ("cbind(won, 5 - won) ~ a", spoilt(), {}, "is negative"),
        ("cbind(w, won) ~ a", spoilt(), {}, "w is not whole"),
        ("kind ~ a", spoilt(kind="once"), {}, "one row.*'once'"),
        ("kind ~ a", spoilt(), {"family": "ordinal"}, "order is not known"),
        ("kind ~ a", spoilt(), {"family": "gaussian"}, "3 levels"),
        ("kind ~ a", spoilt(), {"event": "u"}, "event= does not apply"),
        ("kind ~ a + offset(c)", spoilt(), {}, "offset.*'multinomial'"),
        ("a ~ c", spoilt(), {"family": "multinomial"}, "400 classes"),
        ("cost ~ a", spoilt(), {"family": "gamma"}, "family='tweedie'"),
        ("cost ~ a", spoilt(cost=-1), {"family": "tweedie"}, "negative in 1 row"),
        ("event ~ a | firm", spoilt(), {}, "fixed effects.*'binomial'"),
        ("y ~ a | day", spoilt(), {}, "as many levels as there are rows"),
        ("year ~ a | year", spoilt(), {}, "explain all of year"),
        ("y ~ a |", spoilt(), {}, "name the fixed effects"),
        ("y ~ a | frim", spoilt(), {}, "Did you mean 'firm'"),
        ("y ~ a", spoilt(), {"frequency": "w"}, "not whole.*weights="),
        ("y ~ a", spoilt(year=10**9), {"frequency": "year"}, "the limit is"),
        ("y ~ a", spoilt(), {"frequency": "year", "order": "day"}, "order= does not"),
    ],
)
def test_bad_input_names_its_cause(formula, spoil, options, message):
    with pytest.raises(ScopError, match=message):
        stepwise(formula, spoil(rows()), **options)


@pytest.mark.parametrize("kind", ["cox", "ordinal", "multinomial", "panel"])
def test_a_pairing_that_cannot_work_is_refused_by_name(kind):
    dask = pytest.importorskip("dask.dataframe")
    data, name = rows(), "fixed effects" if kind == "panel" else kind
    calls = [
        lambda: search(kind, dask.from_pandas(data, npartitions=2), "a"),
        lambda: search(kind, data, "a", test="bennett"),
        lambda: search(kind, data, "a", scop, permute="response"),
        lambda: search(kind, data, "a", cop),
        lambda: search(kind, data, "a").refit("index"),
    ]
    for call in calls:
        with pytest.raises(ScopError, match=f"does not work with .*{name}"):
            call()


@pytest.mark.parametrize("kind", ["cox", "strata", "ordinal"])
def test_the_nonlinear_search_finds_a_bowl(kind):
    data = rows(seed=1).assign(a=lambda d: np.sqrt(d.a + 4) * np.sign(d.c), c=rows().c)
    fit = search(kind, data, "a + c + g", scop, nonlinear=True)
    assert sorted(fit.variables) == ["a", "g"] and fit.plot("index").get_xlabel()
    if kind != "ordinal":
        band = fit.predict(data, interval="confidence")
        assert ((band.lower < band.fit) & (band.fit < band.upper)).all()


@pytest.mark.parametrize("kind", ["cox", "ordinal", "multinomial", "counts", "tweedie"])
def test_an_unbounded_likelihood_gives_finite_estimates(kind):
    data = rows()
    is_low = ~data.event & (data.grade == "low") & (data.kind != "v")
    data["flag"] = is_low * 1
    data.loc[is_low, ["count", "cost"]] = 0
    fit = search(kind, data, "a", keep="flag")
    row = fit.table[fit.table.term == "flag"].iloc[0]
    assert -8 < row.estimate < 0 and 0.3 < row.std_error < 3
    assert "no finite solution" in " ".join(str(fit).split())


def test_a_term_that_varies_with_time_alone_has_no_estimate():
    data = rows()
    early = data.assign(stop=data.time.clip(upper=0.5), start=0.0, late=0)
    early["event"] &= data.time <= 0.5
    late = data[data.time > 0.5].assign(start=0.5, stop=lambda d: d.time, late=1)
    split = stepwise(
        "Surv(start, stop, event) ~ a + g", pd.concat([early, late]), keep="late"
    )
    assert_allclose(split.params, search("cox", data, "a + g").params, rtol=1e-6)
    assert "determine them: late" in str(split)


def test_survival_curves():
    data = rows()
    fit = search("strata", data, "a")
    curves = fit.predict(data, times=[0, 0.5, 1])
    assert (curves[0] == 1).all() and (curves[0.5] > curves[1]).all()
    assert np.log(fit.predict(data[["a"]])).mean() == pytest.approx(0, abs=1e-12)
    with pytest.warns(ScopWarning, match="Follow-up ended"):
        fit.predict(data, times=1e6)
    with pytest.raises(ScopError, match="never saw"):
        fit.predict(data.assign(year=9), times=1)
    with pytest.raises(ScopError, match="needs a model of Surv"):
        search("panel", data, "a").predict(data, times=1)
    assert len(fit.plot("survival").lines) == 3
    assert len(fit.plot("survival", data=data[:2]).lines) == 2


def test_an_effect_that_fades_is_reported(rng):
    data = rows(0, n=800)
    data["time"] = np.where(data.a > 0, rng.weibull(0.5, 800), rng.weibull(2, 800))
    assert "not proportional: the effect of a" in str(
        search("cox", data, "1", keep="a")
    )


def test_recurrent_events_are_clustered_by_subject(rng):
    gaps = rng.exponential(rng.gamma(2, 1, (100, 1)), (100, 4))
    stop = gaps.cumsum(axis=1).round(6)
    data = pd.DataFrame({"stop": stop.ravel(), "x": rng.normal(size=100).repeat(4)})
    data["start"], data["event"] = np.pad(stop, ((0, 0), (1, 0)))[:, :4].ravel(), 1
    assert "100, by rows that continue" in str(
        stepwise("Surv(start, stop, event) ~ x", data)
    )


def test_a_panel_that_drifts_is_clustered_by_firm(rng):
    walks = rng.normal(size=(60, 10, 9)).cumsum(axis=1).reshape(600, 9)
    data = pd.DataFrame(walks[:, 1:]).add_prefix("x").assign(firm=np.arange(600) // 10)
    data["y"] = walks[:, 0] + data.x0
    fit = stepwise("y ~ . | firm", data.sample(frac=1, random_state=0))
    assert fit.selected == ["x0"] and "60, by firm" in str(fit)


@pytest.mark.parametrize("most_direct", [0, 200])
def test_three_groupings_against_their_dummies(rng, monkeypatch, most_direct):
    monkeypatch.setattr(groups, "_MOST_DIRECT", most_direct)
    codes = [rng.permutation(np.arange(300) % count) for count in (7, 90, 30)]
    codes[0] = np.where(codes[1] < 40, codes[0] % 3, 3 + codes[0] % 4)  # two islands
    weights, x = rng.uniform(1, 9, 300), rng.normal(size=(2, 300))
    means = groups.GroupMeans(groups.Groups(codes), weights)
    dummies = np.hstack([pd.get_dummies(c) for c in codes]) * np.sqrt(weights)[:, None]
    hat = dummies @ np.linalg.pinv(dummies, 1e-10)
    left = x - x * np.sqrt(weights) @ hat / np.sqrt(weights)
    assert_allclose(
        means.within(x), left + (x @ weights / weights.sum())[:, None], atol=1e-9
    )
    assert_allclose(means.leverage + weights / weights.sum(), hat.diagonal(), atol=1e-9)
    assert means.rank + 1 == round(hat.trace())
    assert np.ptp(means.within(codes[2][None] * 1.0)) == 0


def test_what_fixed_effects_leave_out_is_named():
    data = rows().assign(size=lambda d: d.firm**2)
    data.loc[data.firm == 0, "count"], data.loc[0, "firm"] = 0, np.nan
    text = " ".join(str(search("counts", data, "a + size")).split())
    assert "size (constant within groups)" in text and "1 with no group" in text
    assert f"{(data.firm == 0).sum()} with only zeros in their group" in text


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        ("I(count // 2)", "poisson"),
        ("cost", "tweedie"),
        ("time", "gamma"),
        ("won", None),
        ("y", None),
    ],
)
def test_least_squares_suggests_the_family_that_fits(response, advice):
    text = " ".join(str(stepwise(f"{response} ~ a", rows(), wild="keep")).split())
    assert f"family='{advice}' may fit" in text if advice else "may fit" not in text


def test_matched_pairs_are_clusters():
    data = rows().assign(pair=np.arange(400) // 2)
    formula = "Surv(time, event) ~ a + strata(pair)"
    fit, declared = stepwise(formula, data), stepwise(formula, data, cluster="pair")
    assert_frame_equal(fit.table, declared.table)


def test_a_class_of_two_rows_has_wide_errors(rng):
    data = pd.DataFrame({"x": rng.normal(size=300), "y": [*"aa", *"bc" * 149]})
    data.loc[:1, "x"] = [0.9, 1.0]  # so close that they show no variance
    assert stepwise("y ~ 1", data, keep="x").table.std_error["b: x"] > 0.6


def test_a_multinomial_model_of_two_classes_is_logistic():
    data = rows().query("kind != 'z'")
    two, logistic = (
        scop("kind ~ a + b + g", data, family=f) for f in ("multinomial", "auto")
    )
    assert_allclose(two.predict(data).v, logistic.predict(data), rtol=1e-6)
    assert "v: a" in str(two)
