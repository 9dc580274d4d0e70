"""Why a term is in a model, or is not."""

import gc
import pickle
import weakref

import numpy as np
import pytest
import statsmodels.formula.api as smf

from scopstats import Expert, ScopError, auction, load_dataset, scop, simulate, stepwise


def test_stines_leverage_point():
    data = simulate.leverage_point().data
    why = stepwise("y ~ x1", data, family="gaussian").explain("x1")
    assert why.status == "rejected"
    assert why.tests.z["classical"] > 10
    assert why.tests.z["white"] == pytest.approx(1, abs=0.15)
    # The bound varies with the nine other events; the talk gives about 1/100.
    samples = (simulate.leverage_point(seed=seed).data for seed in range(25))
    fits = (stepwise("y ~ x1", each, family="gaussian") for each in samples)
    bounds = [fit.explain("x1").tests.p_value["bennett"] / 2 for fit in fits]
    assert 0.01 < np.median(bounds) < 0.02
    assert why.rows == [0]
    without = smf.ols("y ~ x1", data.drop(0)).fit().pvalues["x1"]
    assert why.p_without_rows == pytest.approx(without)
    assert "rests on 1 row (0)" in str(why)


def test_stines_hidden_effect():
    why = stepwise("y ~ x1", simulate.hidden_effect().data).explain("x1")
    assert why.tests.p_value["white"] < why.threshold < why.tests.p_value["classical"]
    assert (why.status, why.rows) == ("rejected", [])


def test_terms_in_and_out_against_statsmodels(df):
    df["y"] += df.b
    fit = stepwise("y ~ .", df)
    expected = smf.ols("y ~ a + b + c", df).fit().pvalues["c"]
    assert fit.explain("c").tests.p_value["classical"] == pytest.approx(expected)
    assert fit.explain("c").threshold == pytest.approx(0.05 * 3 / 4)
    expected = smf.ols("y ~ a + b", df).fit().pvalues["b"]
    assert fit.explain("b").tests.p_value["classical"] == pytest.approx(expected)
    assert fit.explain("b").threshold == pytest.approx(0.1 * 2 / 4)
    assert list(fit.explain("g").tests.index) == [
        "robust",
        "classical",
        "white",
        "rank",
    ]
    assert "saddlepoint" in stepwise("I(y > 0) ~ .", df).explain("a").tests.index


def test_every_status(df):
    df["y"] += 2 * df.a * df.b
    df["twin"], df["flat"] = 3 * df.a, 1
    fit = stepwise("y ~ a * b + twin + flat + g", df, keep="c")
    statuses = {
        "b:a": "selected",
        "b": "parent",
        "c": "kept",
        "g": "rejected",
        "twin": "aliased",
        "flat": "skipped",
        "I(b**2)": "not a candidate",
        "exp(c):g": "not a candidate",
    }
    assert {term: fit.explain(term).status for term in statuses} == statuses
    assert fit.explain("twin").rival == "a"
    assert "alias of a" in str(fit.explain("twin"))
    assert "constant" in fit.explain("flat").summary().as_html()


def test_the_stand_in_is_named(df):
    df["proxy"] = -df.a + 0.3 * df.b
    fit = stepwise("y ~ .", df)
    why = fit.explain("proxy")
    assert why.rival == "a"
    assert why.correlation == pytest.approx(df.a.corr(df.proxy))
    alone = smf.ols("y ~ proxy", df).fit().pvalues["proxy"]
    assert np.log(why.p_without_rival) == pytest.approx(np.log(alone))
    assert fit.explain("c").rival is None


def test_the_verdict_agrees_with_the_report(df):
    for select in (stepwise, auction):
        fit = select("y ~ .**2", df)
        why = fit.explain(fit._record.nearest_miss.term)
        assert why.p_value >= fit._record.nearest_miss.p_value > why.threshold


def test_obstacles_are_named(df):
    df["y"] += df.b + df.b * df.c
    assert "max_terms=1" in stepwise("y ~ .", df, max_terms=1).explain("b").verdict
    strict = stepwise("y ~ .**2", df, hierarchy="strict")
    assert "before its lower-order terms" in strict.explain("b:c").verdict
    loose = stepwise("y ~ .", df.assign(b=df.b + 5), hierarchy="none").explain("b:c")
    expected = smf.ols("y ~ a + b + b:c", df.assign(b=df.b + 5)).fit().pvalues["b:c"]
    assert loose.tests.p_value["classical"] == pytest.approx(expected)


def test_a_nonlinear_search_and_derived_features(df):
    fit = scop("y ~ .", df.assign(y=df.y + 2 * df.b**2), nonlinear=True)
    assert fit.explain("b").p_value < fit.explain("b").threshold
    assert fit.explain("c").p_value > fit.explain("c").threshold
    fit = auction("y ~ .", df, experts=Expert.principal_components(3, share=1))
    assert {fit.explain(f"PC{k}").status for k in (1, 2, 3)} >= {"selected"}


def test_later_changes_to_the_frame_or_the_generator_do_not_matter(df):
    rng = np.random.default_rng(1)
    expected = str(scop("y ~ .", df, holdout=0.4, seed=1).explain("b"))
    fit = scop("y ~ .", df, holdout=0.4, seed=rng)
    df["y"], df["b"] = 0, rng.random(200)
    assert str(fit.explain("b")) == expected


def test_a_result_keeps_only_the_callers_names_that_it_used(df):
    def search():
        def half(x):
            return x / 2

        bystander = np.ones(3)
        return stepwise("y ~ half(a) + b", df), weakref.ref(bystander)

    fit, bystander = search()
    gc.collect()
    assert bystander() is None
    assert np.allclose(fit.explain("half(b)").tests, fit.explain("b").tests)


def test_refusals(df):
    fit = stepwise("y ~ .", df)
    with pytest.raises(ScopError, match="Did you mean 'a'"):
        fit.explain("aa")
    with pytest.raises(ScopError, match="one term"):
        fit.explain("a * b")
    with pytest.raises(ScopError, match="pickle"):
        pickle.loads(pickle.dumps(fit)).explain("a")
    once = iter([{"signal": df.a}])
    fit = auction("y ~ b", df, experts=Expert(lambda model: once))
    with pytest.raises(ScopError, match="cannot be repeated"):
        fit.explain("b")


def test_a_parent_with_merit_of_its_own(df):
    fit = stepwise("y ~ .**2", df.assign(y=df.y + 6 * (df.a - df.a.mean()) * df.b))
    assert "would also pass" in fit.explain("a").verdict
    assert "would not pass" in fit.explain("b").verdict


def test_what_was_and_was_not_offered(df):
    fit = auction("y ~ a", df, experts=Expert("c"))
    statuses = [fit.explain(term).status for term in ("c", "I(a**2)", "b")]
    assert statuses == ["rejected", "rejected", "not a candidate"]
    assert scop("y ~ c", df, nonlinear=True).explain("a").status == "not a candidate"


def test_asking_twice_with_a_new_function(df):
    fit = scop("y ~ .", df, rule="fixed")
    assert fit.explain("b").p_value == fit.explain("b").p_value

    def triple(x):
        return 3 * x

    assert fit.explain("triple(a)").status == "aliased"


def test_a_stand_in_is_told_which_curve_keeps_it_out():
    fit = scop("Surv(rfstime, status) ~ .", load_dataset("gbsg"))
    why = fit.explain("grade")
    assert why.p_value > 10 * why.tests.p_value["robust"]
    assert "stand-in: beside a curve in" in why.verdict and "pgr" in why.verdict
    assert "stand-in" not in fit.explain("age").verdict
