"""An expression means one thing, fixed when the search runs, on the user's own rows."""

import datetime
import pickle

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from scopstats import ScopError, compare, stepwise

CUT = 0.0


def above_the_cut(values):
    return (values > CUT) * 1.0


def column_of(term, data, new=None):
    fit = stepwise("y ~ 1", data, keep=term)
    return fit.design(data if new is None else new).iloc[:, 1].to_numpy()


def test_a_callers_function_is_fixed_with_what_it_reads(df):
    fits, table = [], {"height": 1.0}
    for cut in (0, 1.5):

        def above(values):
            return (values > cut) * table["height"]  # noqa: B023

        fits.append(stepwise("y ~ above(a)", df.assign(y=3.0 * (df.a > 0) + df.b / 9)))
    table["height"] = 50
    for fit in (fits[0], pickle.loads(pickle.dumps(fits[0]))):
        assert fit.rsquared == pytest.approx(fit.steps.rsquared.iloc[-1])
        assert fit.predict({"a": 1}).item() == pytest.approx(3, abs=0.05)
    assert fits[0].explain("above(a)").status == "selected"


def test_a_function_that_cannot_be_copied_is_checked(df, monkeypatch):
    fit = stepwise("y ~ above_the_cut(a)", df)
    monkeypatch.setitem(globals(), "CUT", 1.5)
    assert fit.rsquared == pytest.approx(fit.steps.rsquared.iloc[-1])
    with pytest.raises(ScopError, match="no longer gives the values"):
        fit.predict(df)


@pytest.mark.parametrize(
    "term",
    [
        *("I(a / a.max())", "I(a - np.mean(a))", "I(a > a.median())", "I(a / len(a))"),
        *("I((a - a.min()) ** 2)", "a.clip(*a.quantile([0.1, 0.9]))", "I(a / max(b))"),
        *("g.map(g.value_counts())", "np.digitize(a, np.quantile(a, [0.3, 0.6]))"),
        *(
            "I(a.min() ** 2 * b)",
            "I(a - a.iloc[0])",
            "cc(a, df=4, constraints='center')",
            "center(a * b)",
        ),
        "te(cr(a, df=3), cr(b, df=3), constraints='center')",
        "bs(a, df=5, degree=2)",
    ],
)
def test_a_summary_of_the_training_rows_is_remembered(df, term):
    fit = stepwise("y ~ 1", df, keep=term)
    expected = smf.ols(f"y ~ {term}", df).fit().fittedvalues
    assert_allclose(fit.predict(df), expected)
    assert_allclose(fit.predict(df[7:8]), expected[7:8])


def test_so_is_one_in_an_offset_or_a_response(df, rng):
    df["t"], df["k"] = np.exp(df.b), rng.poisson(np.exp(df.a + df.b))
    fit = stepwise("k ~ a + offset(log(t / t.mean()))", df)
    assert fit.predict(df[:1]).item() == pytest.approx(fit.predict(df)[0])
    df["high"], test = df.y > df.y.median(), df.a > 0
    models = {
        left: stepwise(f"{left} ~ a", df) for left in ("I(y > y.median())", "high")
    }
    assert np.ptp(compare(models, df[test]).test_auc) == 0


def by_its_largest(values):
    return values / values.max()


def previous(values):
    return values.shift(1).fillna(0)


@pytest.mark.parametrize(
    "term",
    ["a.rank()", "a.shift(1).fillna(0)", "by_its_largest(k)", "np.cumsum(a)"]
    + ["a.groupby(g).transform('mean')", "previous(a)", "np.roll(a, 1)"],
)
def test_what_depends_on_the_other_rows_cannot_predict(df, term):
    df["k"] = np.arange(200) % 5 + 1
    fit = stepwise("y ~ 1", df, keep=term)
    assert_allclose(fit.params, smf.ols(f"y ~ {term}", df).fit().params)
    with pytest.raises(ScopError, match="depends on the other rows"):
        fit.predict(df[:3])


@pytest.mark.parametrize("term", ["a.shift(1).fillna(0)", "previous(a)"])
@pytest.mark.parametrize(
    "options", [{}, {"holdout": 0.3}, {"weights": "w"}, {"missing": "drop"}]
)
def test_a_shift_is_taken_before_any_row_is_dropped(df, term, options):
    df.loc[[5, 50], "a"] = df.loc[::7, "b"] = np.nan
    df["y"], df["w"] = 3 * previous(df.a), np.arange(200) % 4
    df.loc[::3, "y"] = np.nan
    fit = stepwise(f"y ~ {term} + b", df, **options)
    assert fit.params.iloc[1] == pytest.approx(3)
    assert fit.stability(runs=3).terms.iloc[0] == 1


def test_a_dropped_row_may_be_undefined(df):
    df["a"] = np.exp(df.a)
    df.loc[0, ["a", "y"]] = -1, np.nan
    assert stepwise("y ~ bs(log(a), df=4)", df).nobs == 199
    with pytest.raises(ScopError, match="undefined in 1 row"):
        stepwise("b ~ I(log(a) > 0)", df)


@pytest.fixture
def records(df, rng):
    df["day"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(
        rng.integers(0, 9, 200), "D"
    )
    df["end"] = df.day + pd.to_timedelta(rng.integers(0, 60, 200), "D")
    return df.assign(code=rng.choice(["01", "02", "1", "10"], 200))


START = datetime.datetime(2021, 1, 4)


def is_weekend(days):
    return days.dt.day_of_week >= 5


def is_first(codes):
    return codes == "01"


@pytest.mark.parametrize(
    "term",
    [
        *("I(code == '01')", "I(code != '1')", "I(code >= '02')", "is_first(code)"),
        *("code.isin(['01', '10'])", "I(code.str[0] == '0')", "code.str.len()"),
        *("I(day == '2021-01-01')", "I('2021-01-03' < day)", "I(day > START)"),
        *("day.between('2021-01-02', '2021-01-05')", "is_weekend(day)", "day.dt.day"),
        *("I((end - day).dt.days)", "I(end - day > pd.Timedelta(days=30))"),
        *("I(day > day.median())", "I(end > day + pd.DateOffset(months=1))"),
        "code.map({'01': 1, '02': 5, '1': 2, '10': 0})",
    ],
)
def test_codes_and_dates_are_themselves(records, term):
    expected = np.asarray(patsy.dmatrix(term, records))[:, 1]
    assert_allclose(column_of(term, records), expected)
    as_text = records.astype({"day": str, "end": str})
    assert_allclose(column_of(term, as_text), expected)
    assert_allclose(column_of(term, records, as_text[:1]), expected[:1])


def in_years(days):
    return days / 365


def test_numbers_as_text_and_dates_as_days_still_compute(records):
    text = records.astype({"a": str, "b": str})
    for term in ("I(a + b)", "I(a > b)", "in_years(a)", "exp(a)", "I(a > 0.5)"):
        assert_allclose(column_of(term, text), column_of(term, records))
    days = (records.day - pd.Timestamp(0)).dt.days
    assert_allclose(column_of("in_years(day)", records), days / 365)
    assert_allclose(column_of("center(day)", records), days - days.mean())


def test_codes_that_lost_their_zeros(records):
    records = records[records.code != "1"]
    new = records.astype({"code": int})
    assert_allclose(column_of("I(code == '01')", records, new), records.code == "01")
    with pytest.raises(ScopError, match="dtype=str"):
        column_of("is_first(code)", records, new)


@pytest.mark.parametrize("term", ["I(g >= 'mid')", "as.numeric(g)", "g.cat.codes"])
def test_an_order_is_remembered(df, term):
    order = ["low", "mid", "high"]
    df["g"] = pd.Categorical(
        df.g.map(dict(zip("pqr", order, strict=True))), order, True
    )
    for other in (df.g.astype(str), df.g.astype(str).astype("category")):
        assert_allclose(column_of(term, df, df.assign(g=other)), column_of(term, df))
    fit = stepwise("y ~ 1", df, keep=term)
    with pytest.raises(ScopError, match="never saw.*'top'"):
        fit.predict({"g": "top"})
    assert fit.predict({"g": "top"}, unseen="nan").isna().all()


def test_a_gap_stays_a_gap_unless_the_expression_fills_it(df):
    df.loc[0, "a"] = df.loc[1, "b"] = np.nan
    cases = {
        "ifelse(is.na(a), 0, a)": 0,
        "ifelse(a > 0, 1, 2)": 1,
        "I(a.fillna(0) + b)": 1,
        "I(a * b / a.max())": 2,
        "above_the_cut(a)": 1,
        "poly(a, 2)": 1,
    }
    for term, count in cases.items():
        fit = stepwise("y ~ 1", df, keep=term)
        assert (f"{count} missing value" in str(fit)) == (count > 0), term
        assert fit.predict(df[:1]).item() == pytest.approx(fit.predict(df)[0])


@pytest.mark.parametrize(
    ("formula", "remedy"),
    [
        ("y ~ s(a)", r"refit\('gam'\)"),
        ("y ~ te(a, b)", r"refit\('gam'\)"),
        ("y ~ te(log(a + 9), exp(b))", r"refit\('gam'\)"),
        ("y ~ a + (1|g)", "cluster="),
        ("y ~ a + (1 + a || g)", "cluster="),
        ("y ~ a | g | k", "cluster="),
        ("y ~ cbind(a, b)", "whole left side"),
        ("y ~ a + strata(g)", r"y ~ x \| g"),
        ("y ~ ifelse(a > 9, NA, a)", "missing in the data"),
        ("y ~ I(0 < a < 1)", "Join comparisons"),
        ("y ~ as.numeric(k)", "as.character"),
        ("y ~ poly(a, 2, 3)", r"poly\(x, degree\)"),
    ],
)
def test_what_cannot_be_done_names_the_way_to_do_it(df, formula, remedy):
    df["k"] = pd.Categorical(np.arange(200) % 3 * 10)
    with pytest.raises(ScopError, match=remedy):
        stepwise(formula, df)


def test_a_column_called_t_is_no_constant(df):
    df["T"] = df.a
    assert_allclose(column_of("I(T + 1)", df), df.a + 1)
    assert_allclose(column_of("I((a > 0) == F)", df), df.a <= 0)


@pytest.mark.parametrize("name", ["C", "I", "Q", "center", "scale", "np", "bs"])
def test_the_formula_works_beside_a_column_named_as_a_function(df, name):
    df[name], df["a b"] = df.c, df.a**3
    terms = f"a * b + I(a**2) + factor(g) + exp(`a b` / 9) + scale(b**3) + `{name}`"
    fit = stepwise("y ~ 1", df, keep=f"{terms} + bs(exp(b), df=3)")
    assert_allclose(smf.ols(fit.formula, df).fit().fittedvalues, fit.predict(df))


def test_a_callers_own_patsy_transform(df):
    class Share:
        def memorize_chunk(self, x):
            self.top = x.max()

        def memorize_finish(self):
            pass

        def transform(self, x):
            return x / self.top

    share = patsy.stateful_transform(Share)  # noqa: F841
    fit = stepwise("y ~ share(a)", df)
    assert fit.design(df[:1]).iloc[0, 1] == pytest.approx(df.a[0] / df.a.max())
