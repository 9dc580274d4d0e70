"""Rules, directions and the common options."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from scopstats import ScopError, load_dataset, scop, simulate, stepwise
from scopstats.inference.catalogue import TESTS

MARKET = "y ~ (x1+...+x12)**2"


def test_hald_steps():
    fit = stepwise(
        "y ~ .",
        load_dataset("cement"),
        rule="fixed",
        test="classical",
        alpha=0.06,
        alpha_drop=0.1,
    )
    assert list(fit.steps.action + " " + fit.steps.term) == [
        "add x4",
        "add x1",
        "add x2",
        "drop x4",
    ]
    assert_allclose(fit.steps.statistic, [22.7985, 108.2239, 5.0259, 1.8633], atol=5e-5)
    assert_allclose(fit.params, [52.577, 1.4683, 0.66225], rtol=1e-5)


def test_stock_market():
    data = simulate.stock_market().data
    disaster = stepwise(MARKET, data, rule="aic", hierarchy="none")
    assert len(disaster.selected) >= 24
    assert disaster.rsquared > 0.7
    assert "expect about 14 to pass by chance" in " ".join(str(disaster).split())
    assert stepwise(MARKET, data).selected == scop(MARKET, data).selected == []


@pytest.mark.parametrize(
    ("rule", "levels"),
    [
        ("bonferroni", [0.005] * 4),
        ("adaptive", [0.005, 0.01, 0.015, 0.02]),
        ("fixed", [0.05] * 4),
        ("ric", [2 * stats.norm.sf(np.sqrt(2 * np.log(10)))] * 4),
    ],
)
def test_thresholds(rule, levels):
    steps = stepwise("y ~ .", simulate.minster(1, rho=0).data, rule=rule).steps
    assert_allclose(steps.threshold[:4], levels)


@pytest.mark.parametrize("direction", ["both", "forward", "backward"])
@pytest.mark.parametrize("test", ["auto", *(t for t in TESTS if t != "saddlepoint")])
def test_every_test_and_direction_finds_the_truth(rng, df, test, direction):
    df["y"] += 1.5 * df.b * df.c + 2 * (df.g == "q")
    fit = stepwise("y ~ .**2", df, test=test, direction=direction, alpha=0.002)
    assert sorted(fit.selected) == ["a", "b:c", "g"]
    assert sorted(fit.terms) == ["a", "b", "b:c", "c", "g"]
    added = fit.steps.action == "add"
    assert ((fit.steps.p_value <= fit.steps.threshold) == added).all()


def test_backward_lists_terms_in_formula_order(df):
    df["y"] += df.c + df.a * df.c
    fit = stepwise("y ~ (c + b + a)**2", df, direction="backward", alpha=0.005)
    assert fit.selected == ["c", "a", "c:a"]


def test_hierarchies(df):
    df["y"] += 3 * df.b * df.c - 2 * df.a
    fits = {
        h: stepwise("y ~ (a + b + c)**2", df, hierarchy=h, alpha=1e-6)
        for h in ("parents", "strict", "none")
    }
    assert fits["parents"].terms == ["b", "c", "b:c"]
    assert fits["parents"].formula == "y ~ b + c + center(b):center(c)"
    assert fits["strict"].terms == []
    assert fits["none"].formula == "y ~ b:c"


def test_a_product_does_not_stand_in_for_its_parent(rng):
    """Centred, rare:x is nearly x itself when `rare` is hardly ever on."""
    data = pd.DataFrame({"x": rng.standard_normal(500), "rare": np.arange(500) < 3})
    data.loc[:2, "x"] = data.x[3:].mean() + np.array([-0.01, 0, 0.01])
    data["y"] = data.x + rng.standard_normal(500)
    for direction in ("both", "forward"):
        assert list(stepwise("y ~ x * rare", data, direction=direction).steps.term) == [
            "x"
        ]


def test_parents_of_a_leaving_product_stay_only_if_they_pass(df):
    fit = stepwise("y ~ a * b", df, start="a:b")
    assert list(fit.steps.action + " " + fit.steps.term) == ["drop a:b", "add a"]
    assert fit.terms == ["a"]
    assert fit.steps.rsquared.iloc[-1] == pytest.approx(fit.rsquared)


def test_keep(df):
    fit = stepwise("y ~ a + b", df, keep="b + g:c")
    assert (fit.selected, fit.n_candidates) == (["a"], 1)
    assert set(fit.terms) == {"a", "b", "c", "g", "g:c"}
    assert "b (kept)" in str(fit)


def test_start(df):
    assert stepwise("y ~ .", df, start="b", direction="forward").selected == ["b", "a"]
    assert stepwise("y ~ .", df, start="b + c").selected == ["a"]
    assert stepwise("y ~ .", df, start="b + c", direction="backward").selected == []


@pytest.mark.parametrize("select", [scop, stepwise])
@pytest.mark.parametrize("limit", [0, 2])
def test_max_terms(select, limit):
    fit = select("y ~ .", simulate.minster(1).data, max_terms=limit)
    assert len(fit.selected) == limit
    assert f"max_terms={limit} was reached" in str(fit)


def test_progress_shows_only_when_asked_or_watched(df, capsys):
    stepwise("y ~ .", df)
    assert capsys.readouterr() == ("", "")
    stepwise("y ~ .", df, progress=True)
    out, err = capsys.readouterr()
    assert (out, "Searching" in err) == ("", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "holm"}, "Choose from 'bonferroni'"),
        ({"test": "t"}, "test='t' is not known"),
        ({"alpha": 0}, "above 0"),
        ({"alpha": float("nan")}, "above 0"),
        ({"alpha": 0.1, "alpha_drop": 0.05}, "below alpha"),
        ({"rule": "aic", "test": "robust"}, "test= does not apply"),
        ({"rule": "bic", "alpha": 0.01}, "alpha= does not apply"),
        ({"rule": "ric", "alpha_drop": 0.2}, "alpha_drop= does not apply"),
        ({"direction": "forward", "alpha_drop": 0.2}, "alpha_drop= does not apply"),
        ({"direction": "backward", "max_terms": 2}, "max_terms= does not apply"),
        ({"test": "saddlepoint"}, "needs family='binomial'"),
        ({"max_terms": 1.5}, "whole number"),
        ({"seed": "x"}, "Generator"),
        ({"squares": "no"}, "True or False"),
        ({"progress": "yes"}, "True, False or 'auto'"),
        ({"bounds": (0, 1)}, "outside bounds"),
        ({"bounds": (1, 0)}, "two finite numbers"),
        ({"keep": ["a"]}, "must be text"),
        ({"start": "a:b"}, "not among"),
        ({"event": 1}, "more than two values"),
        ({"weights": np.ones(200)}, "name of a column"),
        ({"cluster": "gg"}, "Did you mean 'g'"),
    ],
)
def test_bad_options(df, options, message):
    with pytest.raises(ScopError, match=message):
        stepwise("y ~ .", df, **options)


@pytest.mark.parametrize("select", [scop, stepwise])
def test_a_misspelt_option_is_a_type_error(df, select):
    with pytest.raises(TypeError, match="hierachy"):
        select("y ~ .", df, hierachy="none")


@pytest.mark.parametrize("select", [scop, stepwise])
def test_unequal_variances_fool_only_the_classical_test(select):
    ours = classical = 0
    for seed in range(40):
        data = np.exp(simulate.stock_market(200, seed=seed).data)
        data["y"] = data.x1 * np.log(data.y)
        ours += bool(select(MARKET, data).selected)
        classical += bool(
            stepwise(MARKET, data, test="classical", max_terms=1).selected
        )
    assert ours <= 3
    assert classical >= 30


def test_a_backward_search_takes_any_stay_level(df):
    fit = stepwise("y ~ .", df, direction="backward", rule="fixed", alpha_drop=0.001)
    assert fit.selected == ["a"] and set(fit.steps.threshold) == {0.001}


def test_the_response_cannot_hide_in_a_predictor(df):
    with pytest.raises(ScopError, match="cannot be a predictor"):
        stepwise("y ~ I(y + a)", df)
    assert stepwise("I(y - b) ~ b", df).selected == ["b"]


def test_parents_do_not_loosen_the_threshold_of_a_backward_search():
    p_over_level = []
    for seed in range(60):
        noise = np.random.default_rng(seed).standard_normal((200, 7))
        data = pd.DataFrame(noise, columns=list("abcdefy"))
        fit = stepwise("y ~ .**2", data, direction="backward")
        level = 0.1 * len(fit.selected) / fit.n_candidates
        p_over_level += [fit.explain(term).p_value / level for term in fit.selected]
    assert max(p_over_level) <= 1
