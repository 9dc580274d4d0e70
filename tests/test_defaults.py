"""The defaults on the data that once misled them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit

from scopstats import ScopError, auction, compare, load_dataset, scop, stepwise
from scopstats.fitting.screen import block_gains


def frame(x, y, **more):
    return pd.DataFrame(x).add_prefix("x").assign(y=y, **more)


def generators(count):
    return np.random.default_rng(5).spawn(count)


def test_noise_stays_out_of_a_strong_logistic_model():
    false = 0
    for rng in generators(40):
        x = rng.standard_normal((100, 20))
        fit = scop("y ~ .", frame(x, rng.random(100) < expit(5 * (x[:, 0] + x[:, 1]))))
        false += bool(set(fit.variables) - {"x0", "x1"})
    assert false <= 5


def test_simulation_sharpens_the_bound_where_rows_cannot_trade_places(rng):
    shared, noise = rng.standard_normal((2, 200))
    weights = np.resize([1.0, 1.1], 200)
    noise -= shared * (shared @ noise) / (shared @ shared)
    x = shared[:, None] + 0.03 * rng.standard_normal((200, 30))
    data = frame(x, 0.2 * shared + noise, w=weights)
    assert stepwise("y ~ .", data, weights="w", rule="bonferroni").selected == []
    assert list(scop("y ~ .", data, weights="w").steps.decided_by) == ["simulation"]


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_few_heavy_rows_select_nothing(is_binary):
    weights, false = np.r_[[1000] * 3, np.ones(197)], 0
    for rng in generators(100):
        y = rng.standard_normal(200)
        data = frame(
            rng.standard_normal((200, 20)), y > 0 if is_binary else y, w=weights
        )
        false += bool(scop("y ~ .", data, weights="w").selected)
    assert false <= 7


@pytest.mark.parametrize("options", [{}, {"cluster": "g"}, {"family": "gaussian"}])
def test_a_large_effect_is_found(options):
    found = 0
    for rng in generators(30):
        x = rng.standard_normal((200, 20))
        data = frame(x, rng.poisson(np.exp(2 * x[:, 0])), g=np.arange(200) // 4)
        fit = stepwise("y ~ . - g", data, **{"family": "poisson"} | options)
        found += "x0" in fit.selected
    assert found >= 28


def test_a_falling_median_is_no_effect_on_the_mean():
    false = 0
    for rng in generators(60):
        x = rng.lognormal(size=(400, 20))
        data = frame(x, x[:, 0] * (rng.exponential(size=400) - 1))
        false += bool(stepwise("y ~ .", data).selected)
    assert false <= 4


def test_short_exposures_hide_nothing(rng):
    x, t = rng.standard_normal((2000, 5)), rng.uniform(0.5, 1, 2000)
    y = rng.poisson(0.2 * t * np.exp(0.3 * x[:, 0]))
    t[np.flatnonzero(y)[:3]] = 1e-4
    fit = scop("y ~ . - t + offset(log(t))", frame(x, y, t=t))
    assert fit.selected == ["x0"]
    assert fit.steps.p_value[1] < 1e-5


@pytest.mark.parametrize("select", [scop, stepwise, auction])
@pytest.mark.parametrize("hierarchy", ["parents", "strict"])
@pytest.mark.parametrize(
    "formula", ["y ~ g / a", "y ~ g:a", "z ~ g / room", "y ~ a %in% g"]
)
def test_nested_terms_are_found(df, rng, select, hierarchy, formula):
    rooms = rng.integers(0, 4, 200)
    df["room"] = df.g + rooms.astype(str)
    df["z"] = 3 * np.sin(rooms + 2 * (df.g == "q")) + df.b
    x = patsy_columns(formula.replace("%in%", ":"), df)
    best = sm.OLS(df[formula[0]], x).fit().rsquared
    assert select(formula, df, hierarchy=hierarchy).rsquared > best - 0.02


def patsy_columns(formula, data):
    x = smf.ols(formula, data).exog
    axes, sizes, _ = np.linalg.svd(x, full_matrices=False)
    return axes[:, sizes > 1e-9 * sizes[0]]


def test_the_parents_of_numbers_are_found_and_a_removed_product_is_not(df):
    df["b"] += 5
    df["y"] = df.a * df.b + df.c / 9
    assert stepwise("y ~ b / a", df).rsquared > 0.99
    assert stepwise("y ~ a * b * c - a:b", df).n_candidates == 6


def test_credit_with_all_products():
    data = load_dataset("credit").sample(frac=0.7, random_state=16)
    assert "Records" in scop("Status ~ .**2", data).terms


@pytest.mark.parametrize("width", [3, 20])
def test_a_gram_matrix_that_rounding_left_indefinite(rng, width):
    x = rng.standard_normal((4, width, 50))
    x[:, -1] = x[:, 0] - x[:, 1]
    y, gram = rng.standard_normal(50), x @ x.mT
    gain, rank = block_gains(gram - 1e-8 * np.eye(width), x @ y, (x**2).sum(axis=2))
    assert list(rank) == [width - 1] * 4
    assert_allclose(gain, [(y @ np.linalg.pinv(b, 1e-9) @ b) @ y for b in x], rtol=1e-6)


@pytest.mark.parametrize("is_flag", [True, False])
def test_a_kept_variables_row_is_its_average_effect(rng, is_flag):
    x = rng.standard_normal((600, 3))
    x[:, 0] = x[:, 0] > 0 if is_flag else x[:, 0]
    data = frame(x, np.exp(x[:, 0] / 2 + x[:, 1] / 2) + 0.2 * rng.standard_normal(600))
    fit = scop("y ~ .", data, keep="x0", nonlinear=True)
    assert ("x0" in set(fit.ridges.term)) != is_flag
    ends = [fit.predict(data.assign(x0=data.x0 + step)) for step in (0, 1e-5)]
    assert fit.params["x0"] == pytest.approx(
        (ends[1] - ends[0]).mean() / 1e-5, rel=1e-3
    )


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("k ~ a + offset(log(t))", "poisson"),
        ("died ~ a + offset(log(t))", "poisson"),
        ("y ~ a + offset(log(t))", "gaussian"),
        ("log(t) ~ a + offset(b)", "gaussian"),
        ("k ~ a", "gaussian"),
        ("died ~ a", "binomial"),
        ("k ~ a + offset(b)", None),
        ("died ~ a + offset(log(p / (1 - p)))", None),
        ("p ~ a + offset(log(t))", None),
    ],
)
def test_an_offset_settles_the_family_or_asks(df, rng, formula, family):
    df = df.assign(t=np.exp(df.c), k=rng.poisson(3, 200), died=df.y > 0, p=expit(df.b))
    if family is None:
        with pytest.raises(ScopError, match="Pass family='poisson'"):
            stepwise(formula, df)
    else:
        assert f"Family      {family}," in str(stepwise(formula, df))


def test_compare_refuses_an_unknown_class(df):
    df["y"] = (df.y > 0) * 1
    with pytest.raises(ScopError, match="the value 2"):
        compare({"m": stepwise("y ~ a", df)}, df.assign(y=df.y + 1))


def test_stability_with_a_rare_kept_flag(df):
    fit = stepwise("y ~ a", df.assign(flag=(df.index < 2) * 1), keep="flag")
    assert fit.stability(runs=20).terms.to_dict() == {"a": 1, "flag": 1}


def test_the_note_on_centring_is_true_beside_a_factor(df):
    fit = stepwise("y ~ 1", df, keep="a * g")
    assert "reference level of g" in " ".join(str(fit).split())
    at_reference = smf.ols("y ~ a", df[df.g == "p"]).fit().params["a"]
    assert fit.table.estimate[fit.table.term == "a"].item() == pytest.approx(
        at_reference
    )
    assert "those means." in " ".join(str(stepwise("y ~ 1", df, keep="a * b")).split())


def test_flags_have_no_curvature(df):
    df = df.assign(a=(df.a > 0) * 1, b=(df.b > 0) * 1)
    df["y"] = 5 * df.a * df.b + df.c / 5
    df.loc[:3, "a"] = np.nan
    assert "curvature" not in str(stepwise("y ~ a + b", df))


@pytest.mark.parametrize(
    ("name", "values", "is_noted"),
    [
        ("n", np.arange(200), True),
        ("PatientID", 10**6 + np.arange(200) ** 2, True),
        ("firm_id", np.arange(200) // 5, True),
        ("age", np.arange(200) // 5, False),
        ("paid", np.arange(200) ** 2, False),
    ],
)
def test_an_identifier_is_named(df, name, values, is_noted):
    df[name], df["y"] = values, np.arange(200) / 50 + df.b
    assert ("identifier" in str(stepwise(f"y ~ {name}", df))) == is_noted


@pytest.mark.parametrize("x", ["a", "1e15 * exp(a / 2)", "a + 1e8"])
@pytest.mark.parametrize("cluster", [None, "site"])
@pytest.mark.parametrize("left", ["y", "I(y > 0)"])
def test_result_agrees_with_the_table(df, x, cluster, left):
    df = df.assign(x=df.eval(x), site=np.arange(200) % 12)
    fit = stepwise(f"{left} ~ x", df, cluster=cluster)
    model = fit.refit("ols" if left == "y" else "glm")
    result, table = model.result, model.table
    assert_allclose(result.params, table.estimate, rtol=1e-6)
    if left != "y" and cluster is None:  # HC0, against the table's HC3
        assert_allclose(result.bse, table.std_error, rtol=0.05)
    else:
        assert_allclose(result.pvalues, table.p_value, rtol=1e-4)
        assert_allclose(result.conf_int(), table[["ci_low", "ci_high"]], rtol=1e-6)


@pytest.mark.parametrize("is_unequal", [False, True])
def test_a_useless_smooth_is_seldom_significant(is_unequal):
    p = []
    for rng in generators(150):
        x = rng.standard_normal((200, 2))
        y = np.sin(2 * x[:, 0]) + rng.standard_normal(200) * abs(x[:, 1]) ** is_unequal
        gam = stepwise("y ~ 1", frame(x, y), keep="x0 + x1").refit("gam")
        p.append(gam.table.p_value)
    shares = (pd.DataFrame(p) < 0.05).mean()
    assert 0.01 < shares["s(x1)"] < 0.1 < 0.95 < shares["s(x0)"]


def test_a_gams_tests_do_not_depend_on_the_order_of_its_terms(df):
    df["b"] += df.a
    df["y"] += 2 * np.sin(4 * df.c)
    tables = [
        stepwise("y ~ 1", df, keep=terms).refit("gam").table.iloc[:, [1, 4]]
        for terms in ("a + b + c + g + a:g", "g + c + b + a + a:g")
    ]
    tables[1] = tables[1].rename({"te(g, a)": "te(a, g)"}).loc[tables[0].index]
    assert_allclose(*tables, rtol=0.02)
    assert tables[0].p_value["s(c)"] < 1e-4


def test_the_index_band_allows_for_its_direction():
    covered = []
    for rng in generators(60):
        x = rng.standard_normal((400, 5))
        data, mean = frame(x, rng.normal(x.sum(axis=1))), x.sum(axis=1)[300:]
        band = (
            stepwise("y ~ .", data[:300])
            .refit("index")
            .predict(data[300:], "confidence")
        )
        covered.append(((band.lower < mean) & (mean < band.upper)).mean())
    assert 0.91 < np.mean(covered) < 0.98
