"""The auction and its experts."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import sparse

from scopstats import Expert, ScopError, auction, load_dataset, simulate
from scopstats.formula import parser
from scopstats.inference.catalogue import TESTS
from scopstats.options import Options
from scopstats.search.auction.powers import PowerStream
from scopstats.search.problem import Problem

W0 = 0.05 * 0.95


def noise(n, p, seed=0):
    return simulate.stock_market(n, p, seed=seed).data


@pytest.mark.parametrize("hierarchy", ["parents", "none"])
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ .**2"])
def test_finds_a_four_way_product(formula, hierarchy):
    data = noise(2000, 300)
    data["y"] += data.eval("x9 + x40 + x7 + x250 + x9*x40 + x9*x40*x7 + x9*x40*x7*x250")
    fit = auction(formula, data, hierarchy=hierarchy)
    assert "x7:x9:x40:x250" in fit.selected
    assert fit.steps.expert.iloc[0] == "main effects"
    assert_allclose(
        fit.predict(data),
        smf.ols(fit.formula, data[[*fit.variables, "y"]]).fit().fittedvalues,
    )
    limited = auction(formula, data, hierarchy=hierarchy, max_degree=3)
    assert max(term.count(":") for term in limited.terms) == 2


def test_noise_costs_all_the_wealth_and_buys_nothing():
    fit = auction("y ~ .**2", noise(200, 12))
    assert (fit.selected, fit.n_candidates) == ([], 90)
    assert fit.experts.to_dict("list") == {
        "tests": [12, 78],
        "discoveries": [0, 0],
        "wealth": [0, 0],
    }
    assert "nearest miss" in str(fit)
    assert "Final wealth" in str(fit)


def test_the_accounts_of_one_discovery(df):
    fit = auction("y ~ a + b + c", df, max_degree=2, squares=False)
    stake = W0 / 3
    assert fit.steps.threshold[1] == pytest.approx(stake / (1 + stake))
    assert fit.steps.wealth[1] == pytest.approx(stake + 0.05)
    # It retests b and c, leaving a's stake; the founded expert has nothing to offer.
    assert fit.experts.tests["main effects"] == 5
    assert_allclose(fit.experts.wealth, [(stake + 0.03) / 3, 0.02])


def test_the_strongest_of_a_lot_keeps_its_stand_ins_out(df):
    df["proxy"], df["twin"] = df.a + 0.3 * df.b, df.a
    fit = auction("y ~ proxy + a + twin", df)
    assert fit.selected == ["a"]
    assert fit.skipped.values.tolist() == [["twin", "alias of a"]]


@pytest.mark.parametrize("squares", [True, False])
@pytest.mark.parametrize(
    "formula", ["y ~ .**2", "y ~ .**3 - a:b - I(c**2)", "y ~ (a + b + c)**4"]
)
def test_a_streamed_power_holds_the_listed_terms(df, monkeypatch, formula, squares):
    df["flag"], df["h"] = (df.a > 0) * 1, np.resize(list("uvwx"), 200)
    space = Problem(formula, df, Options(squares=squares), {}).space
    expected = [space.term(i) for i in np.flatnonzero(space.degrees > 1)]
    monkeypatch.setattr(parser, "_is_large", lambda *_: True)
    problem = Problem(formula, df, Options(squares=squares, is_open_ended=True), {})
    stream = PowerStream(problem.base, problem.powers[0], squares, problem.narrow)
    assert sorted(
        batch.term(i) for batch in stream for i in range(len(batch))
    ) == sorted(expected)
    assert stream.counts().total() == len(expected)


def test_powers_past_the_limit_of_stepwise_are_streamed():
    data = noise(150, 400)
    data["y"] += 4 * data.x3 * data.x200 * data.x399
    tracemalloc.start()
    fit = auction("y ~ .**3", data, max_terms=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (fit.selected, fit.n_candidates) == (["x3:x200:x399"], 10_827_400)
    assert peak < 30e6
    with pytest.raises(ScopError, match=r"\(\. - x1\)\*\*2"):
        auction("y ~ .**3 - x1", data)


def test_a_good_hunch_finds_what_the_plain_auction_misses():
    data = noise(200, 500)
    data["y"] += (0.15 - np.polyfit(data.x77, data.y, 1)[0]) * data.x77
    assert auction("y ~ .", data).selected == []
    fit = auction("y ~ .", data, experts=Expert(["x77", "x5"], share=0.5))
    assert fit.selected == ["x77"]
    stake = W0 / 4
    assert fit.steps.threshold[1] == pytest.approx(stake / (1 + stake))


def test_own_bidding_rule(df):
    expert = Expert(
        "b + c + a", share=1, strategy=lambda standing: standing.wealth / 10
    )
    steps = auction("y ~ 1", df, experts=expert).steps
    wealth = W0
    for _ in range(2):
        wealth -= wealth / 10 / (1 - wealth / 10)
    assert steps.threshold[1] == pytest.approx(wealth / 10)
    with pytest.raises(ScopError, match="A bid of 0.5"):
        auction("y ~ 1", df, experts=Expert("a", strategy=lambda standing: 0.5))


@pytest.mark.parametrize("strategy", ["aggressive", "conservative"])
@pytest.mark.parametrize(
    "pack",
    [
        lambda names, x: (names, x),
        lambda names, x: (names, x + 1e9),
        lambda names, x: (pd.Index(names), sparse.csr_matrix(x)),
        lambda names, x: (np.array(names), sparse.coo_array(x)),
        lambda names, x: pd.DataFrame(x, columns=names),
        lambda names, x: dict(zip(names, x.T > 0, strict=True)),
    ],
)
def test_blocks_of_features(df, rng, pack, strategy):
    words = (rng.random((200, 60)) < 0.2) * 1.0
    words[:, 3], words[:, 50] = 0, words[:, 41]
    df["y"] += 3 * words[:, 41]
    df.loc[5, "y"] = np.nan

    def text(model):
        for first in (0, 30):
            yield pack(
                [f"w{j}" for j in range(first, first + 30)],
                words[:, first : first + 30],
            )

    fit = auction("y ~ a", df, experts=Expert(text, strategy=strategy), max_degree=1)
    assert fit.selected == ["a", "w41"]
    assert fit.params["w41"] == pytest.approx(3, abs=0.5)
    assert fit.experts.tests["text"] in (58, 59)  # the empty column is free
    with pytest.raises(ScopError, match="no column 'w41'"):
        fit.predict(df)
    origin = -fit.params["Intercept"] / fit.params["w41"]
    assert fit.predict(df.assign(w41=words[:, 41] + round(origin))).notna().all()


def test_a_generator_sees_the_model_and_can_sleep(df):
    df["y"] += 2 * np.abs(df.a)
    seen = []

    def kinks(model):
        while "a" not in model.variables:
            yield None
        seen.append((model.selected, float(model.residuals.corr(model.data.a))))
        yield "abs(a)"

    fit = auction("y ~ .", df, experts=Expert(kinks), squares=False)
    assert seen == [(["a"], pytest.approx(0, abs=1e-9))]
    assert fit.selected == ["a", "abs(a)"]
    assert fit.predict({"a": [-1]}).item() == pytest.approx(0, abs=0.3)


def test_memory_does_not_grow_with_the_stream(df):
    def peak(blocks):
        def words(model):
            for i in range(blocks):
                block = sparse.random(200, 5000, density=0.02, random_state=model.rng)
                yield range(5000 * i, 5000 * (i + 1)), block

        tracemalloc.start()
        assert auction("y ~ a", df, experts=Expert(words)).selected == ["a"]
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(40) < 1.2 * peak(4)


@pytest.mark.parametrize(
    "kind", ["transformations", "principal_components", "clusters"]
)
def test_ready_made_experts_predict(rng, kind):
    x = rng.standard_normal((700, 30))
    if kind == "transformations":
        x[:, 0] = np.exp(truth := x[:, 0].copy())
    elif kind == "principal_components":
        x += (truth := rng.standard_normal(700))[:, None]
    else:
        truth = np.resize([1.0, -1, -1, 1], 700)
        x[:, :15] += 4 * (np.arange(700) % 2)[:, None]
        x[:, 15:] += 4 * (np.arange(700) % 4 // 2)[:, None]
    x[::50, 1] = np.nan
    data = pd.DataFrame(x).add_prefix("x").assign(y=rng.normal(truth, 0.3))
    expert = getattr(Expert, kind)(share=0.9)
    fit = auction("y ~ .", data[:500], experts=expert, max_degree=1)
    assert {"log(x0)", "PC1", "cluster4"} & set(fit.selected)
    for model in (
        pickle.loads(pickle.dumps(fit)),
        fit.refit("gam"),
        fit.refit("ols", data),
    ):
        assert (model.predict(data[500:]) - truth[500:]).std() < 0.25
    assert fit.predict(data[:2].assign(x0=[np.nan, 1])).isna().tolist() == [True, False]


def test_common_options(df):
    df["y"] += 2 * df.a * df.b + 3 * df.b * df.c
    strict = auction("y ~ (a + b + c)**2", df, hierarchy="strict", keep="b")
    assert (strict.terms, strict.selected) == (["b", "a", "a:b"], ["a", "a:b"])
    credit = load_dataset("credit").assign(
        w=np.resize([1, 2], 4454), k=np.arange(4454) // 20
    )
    fit = auction(
        "Status ~ .**2", credit, event="bad", weights="w", cluster="k", max_terms=4
    )
    assert len(fit.selected) == 4
    assert {"Records", "Job"} <= set(fit.selected)


@pytest.mark.parametrize("test", [t for t in TESTS if t != "saddlepoint"])
def test_every_test(df, test):
    assert auction("y ~ .**2", df, test=test).selected == ["a"]


@pytest.mark.parametrize(
    ("experts", "message"),
    [
        (lambda: "a + b", r"write Expert\('a \+ b'\)"),
        (lambda: Expert(3), "formula text"),
        (lambda: Expert("a", share=2), "at most 1"),
        (lambda: Expert("a", strategy="bold"), "Choose from"),
        (lambda: [Expert("a", share=0.7), Expert("b", share=0.7)], "add up to 1.4"),
        (lambda: Expert("aa"), "Did you mean 'a'"),
        (lambda: Expert(lambda m: 3), "must yield its offers"),
        (lambda: Expert(lambda m: [3]), "not int"),
        (lambda: Expert(lambda m: [(["u"], np.ones((5, 1)))]), "each of the 200 rows"),
        (lambda: Expert(lambda m: [{"u": m.data.b.shift()}]), "u has missing"),
        (lambda: Expert(lambda m: [{"u": m.data.g}]), "u is not numeric"),
        (lambda: Expert(lambda m: [{"b": m.data.a}]), "has that name"),
        (lambda: Expert(lambda m: [{"u": m.data.a.sort_values()}]), "another index"),
        (lambda: Expert.principal_components(columns=["g"]), "g is a factor"),
    ],
)
def test_bad_experts(df, experts, message):
    with pytest.raises(ScopError, match=message):
        auction("y ~ c", df, experts=experts())
