"""Data as users have it: odd names, odd types, gaps and mistakes."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from scopstats import ScopError, ScopWarning, scop, stepwise

NAMES = [
    *("floor area", "x.1", "class", "2nd", "C", "I", "Q", "Intercept", "größe", 0),
    *("a'b", "f()", "<b>", "np", "µ", "a`b", "a:b", "') + 1/0 + Q('", "center", ""),
]


@pytest.mark.parametrize("name", NAMES)
def test_any_column_name_works_and_is_never_evaluated(df, name):
    df["y"] += df.a * df.b + df.a**2 + (df.g == "q")
    plain, renamed = stepwise("y ~ .**2", df), df.rename(columns={"a": name})
    fit = stepwise("y ~ .**2", renamed)
    assert name in fit.variables
    assert fit.table.index.is_unique
    assert_allclose(fit.predict(renamed), plain.predict(df))
    again = stepwise("y ~ 1", renamed, keep=" + ".join(fit.selected))
    assert again.rsquared == pytest.approx(fit.rsquared)


@pytest.mark.parametrize(
    "term", ["b", "center(b)", "bs(b, df=4)", "I(b > 0)", "C(k)", "g"]
)
def test_one_gap_costs_no_other_row(df, term):
    df["k"] = np.arange(200) % 3
    df.loc[7, ["b", "k", "g"]] = np.nan
    fit = stepwise("y ~ a", df, keep=term)
    assert fit.nobs == 200
    assert fit.predict(df).notna().all()
    assert "1 missing value" in str(fit)
    assert stepwise("y ~ a", df, keep=term, missing="drop").nobs == 199
    with pytest.raises(ScopError, match=r"missing in '\w' \(1 row\)"):
        stepwise("y ~ a", df, keep=term, missing="raise")


def test_indicators_enter_products_and_fill_as_in_training(df):
    gaps = np.arange(200) < 80
    df["y"] += 3 * df.c * gaps
    df["a"] = df.a + 10
    df.loc[gaps, "b"] = df.loc[::9, "a"] = np.nan
    fit = stepwise("y ~ (a + b + c)**2", df)
    assert "c:is_missing(b)" in fit.selected
    # 5 main effects, 3 squares, and 10 pairs less the 2 of a column with its own flag
    assert fit.n_candidates == 16
    new = pd.DataFrame({"a": [np.nan], "b": [None], "c": [0.0]})
    assert fit.design(new).a.item() == pytest.approx(df.a.mean())


def test_a_column_gains_nothing_by_being_missing(df):
    df.loc[10:, "b"] = np.nan
    fit = stepwise("y ~ .", df, rule="bic")
    assert (fit.selected, fit.nobs) == (["a"], 200)
    assert stepwise("y ~ .", df, missing="drop").nobs == 10


def test_an_expression_may_handle_gaps_itself(df):
    df.loc[:9, "a"] = np.nan
    fit = stepwise("y ~ a.fillna(7)", df, keep="a.fillna(7)")
    assert (fit.design(df).iloc[:10, 1] == 7).all()


@pytest.mark.parametrize(
    ("formula", "value", "message"),
    [
        ("y ~ .", np.inf, "Column 'b' is infinite or undefined in 2 rows"),
        ("y ~ log(b)", 0, r"log\(b\) is infinite or undefined in 2 rows"),
        ("y ~ sqrt(b)", -1, r"sqrt\(b\) is infinite or undefined in 2 rows"),
        ("log(b) ~ a", 0, r"log\(b\) is infinite or undefined in 2 rows"),
    ],
)
def test_infinities(df, formula, value, message):
    df["b"] = np.exp(df.b)
    df.loc[:1, "b"] = value
    with pytest.raises(ScopError, match=message):
        stepwise(formula, df)


@pytest.mark.parametrize(
    ("spell", "shown"),
    [
        (lambda v: f"{v:.1f}".replace(".", ","), ","),
        (lambda v: f"${v * 1000:,.0f}", r"\$"),
        (lambda v: f"{v:.0f}%", "%"),
        (lambda v: f"{v:.3f} kg", "kg"),
        (lambda v: "n/a" if v > 6 else f"{v:.4f}", "n/a"),
        (lambda v: "?" if v > 6 else str(int(v > 5)), r"\?"),
        (lambda v: "refused" if v > 7 else f"{v:.4f}", "refused"),
        (lambda v: f"0{v:.0f}/02/2024", "/2024"),
    ],
)
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ log(b)", "b ~ a"])
def test_damaged_numbers_are_named(df, spell, shown, formula):
    df["b"] = (df.b + 5).map(spell)
    with pytest.raises(ScopError, match=f"Column 'b' .*{shown}"):
        stepwise(formula, df)
    assert stepwise("y ~ . - b", df).selected == ["a"]


def test_levels_that_look_like_numbers_but_are_not(df):
    df["doors"] = np.resize(["2", "3", "4", "5more"], 200)
    df["y"] += 3 * (df.doors == "3")
    fit = stepwise("y ~ .", df)
    assert fit.selected == ["a", "doors"]
    assert_allclose(fit.predict(df[:2]), fit.predict(df)[:2])
    assert_allclose(fit.predict(df[:2].astype({"doors": int})), fit.predict(df)[:2])


def test_levels_that_differ_by_case_or_spaces(df):
    df["g"] = np.resize(["Yes", "yes ", "no"], 200)
    for formula, options in (("y ~ .", {}), ("g ~ a", {}), ("y ~ a", {"cluster": "g"})):
        with pytest.raises(ScopError, match="'Yes' and 'yes '"):
            stepwise(formula, df, **options)
    with pytest.warns(ScopWarning, match="'Yes' and 'yes '"):
        assert stepwise("y ~ .", df.astype({"g": "category"})).selected == ["a"]


@pytest.mark.parametrize("missing", ["indicator", "drop", "raise"])
def test_useless_columns_are_skipped_by_name(df, missing):
    df = df.assign(
        one=0.1, same="x", empty=np.nan, name=[f"n{i % 195}x" for i in range(200)]
    )
    fit = stepwise("y ~ .**2", df, missing=missing)
    reasons = fit.skipped.set_index("term").reason
    assert reasons["one"] == reasons["same"] == "constant"
    assert "missing" in reasons["empty"]
    assert "identifier" in reasons["name"]
    assert (fit.n_candidates, fit.nobs) == (13, 200)
    assert "one, same (constant)" in str(fit)
    with pytest.raises(ScopError, match=r"keep= names one.*constant"):
        stepwise("y ~ a", df, keep="one")


def test_a_column_that_is_constant_where_known_still_has_its_indicator(df):
    df["ticked"] = np.where(df.b > 0, 1.0, np.nan)
    df["y"] += 2 * (df.b > 0)
    assert stepwise("y ~ a + ticked", df).selected == ["a", "is_missing(ticked)"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t,
        lambda t: t.astype("datetime64[s]"),
        lambda t: t.dt.tz_localize("UTC"),
        lambda t: t.dt.date,
        lambda t: t.dt.strftime("%Y-%m-%d"),
        lambda t: t.dt.to_period("D"),
        lambda t: t - t[0],
        lambda t: t.dt.date.astype("date32[pyarrow]"),
    ],
)
def test_a_date_is_a_number_of_days(df, convert):
    days = (100 * df.a).round()
    df["when"] = convert(pd.Timestamp("2020-06-01") + pd.to_timedelta(days, unit="D"))
    slope = np.polyfit(days, df.y, 1)[0]
    assert stepwise("y ~ . - a", df).params["when"] == pytest.approx(slope)


def test_empty_rows_and_a_duplicated_index_change_nothing(df):
    df["flag"], df["k"] = df.b > 0, np.arange(200) % 4
    df["y"] += df.flag + df.k
    messy = df.reindex([*range(100), -1, -2, *range(100, 200)]).set_axis([3] * 202)
    fit, clean = stepwise("y ~ .**2", messy), stepwise("y ~ .**2", df)
    pd.testing.assert_frame_equal(fit.table, clean.table)
    assert "200 used, 2 dropped (2 with no response)" in str(fit)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda df: {name: df[name].to_numpy() for name in df},
        lambda df: df.to_dict("list"),
    ],
)
def test_other_tables(df, convert):
    df["y"] += 2 * (df.g == "q")
    df.loc[3, ["a", "g"]] = np.nan
    fit = scop("y ~ .", convert(df))
    assert fit.selected == ["a", "g"]
    assert_allclose(fit.predict(convert(df)), scop("y ~ .", df).predict(df))


def test_the_callers_data_is_neither_changed_nor_relied_on(df):
    df.loc[0, "b"] = np.nan
    before = df.copy()
    fit = stepwise("y ~ .**2", df, keep="b")
    pd.testing.assert_frame_equal(df, before)
    df.loc[:, ["a", "y"]] = 0.0
    assert fit.params["a"] == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda df: df[:0], "no rows"),
        (lambda df: df[:3], "Too few rows: 3"),
        (lambda df: df.assign(y=np.nan), "200 rows had no response"),
        (lambda df: df.assign(y=1.5), "response y is constant"),
        (lambda df: df.assign(y=df.a.map("v{}".format)), "200 classes"),
        (lambda df: df.rename(columns={"b": "a"}), "Several columns are named 'a'"),
        (
            lambda df: df.rename(columns={"b": 1, "c": "1"}),
            "Several columns are named '1'",
        ),
        (lambda df: df.assign(b=[[1]] * 200), "Column 'b' holds lists"),
        (lambda df: df.assign(b=1j), "Column 'b' is complex"),
        (lambda df: df.to_numpy(), "must be a DataFrame"),
        (lambda df: {"y": [1, 2], "a": [1]}, "one length"),
    ],
)
def test_unusable_data(df, spoil, message):
    with pytest.raises(ScopError, match=message):
        stepwise("y ~ .", spoil(df))


def test_factors_past_the_limit_are_skipped_by_name(rng):
    data = pd.DataFrame(
        {
            name: rng.choice(k, 5000).astype(str)
            for name, k in [("g", 50), ("h", 50), ("zip", 1500)]
        }
    )
    data = data.astype("category").assign(y=rng.standard_normal(5000))
    skipped = stepwise("y ~ .**2", data).skipped
    assert skipped.values.tolist() == [
        ["zip", "more than 1,000 levels"],
        ["g:h", "more than 1,000 columns"],
    ]


@pytest.mark.parametrize("form", ["%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%d%b%Y"])
def test_dates_with_month_names_are_not_taken_for_identifiers(df, form):
    df["day"] = pd.date_range("2020-01-01", periods=200).strftime(form)
    with pytest.raises(ScopError, match="'day' holds dates as text"):
        stepwise("y ~ .", df)


def test_two_unicode_forms_of_one_level(df):
    composed, decomposed = "caf\u00e9", "cafe\u0301"
    fit = stepwise("y ~ a", df.replace({"g": {"p": composed}}), keep="g")
    predictions = [fit.predict(df.assign(g=form)) for form in (composed, decomposed)]
    assert predictions[0].equals(predictions[1])
    with pytest.raises(ScopError, match="Unicode form"):
        stepwise("y ~ .", df.replace({"g": {"p": composed, "q": decomposed}}))


@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_value_label_or_a_note_is_named(df, dtype):
    ages = (np.arange(200) % 50 + 18.0).astype(object)
    ages[:5] = "refused"
    with pytest.raises(ScopError, match="'age' looks like numbers.*'refused'"):
        stepwise("y ~ age", df.assign(age=pd.Series(ages, dtype=dtype)))
    ages[5:] = np.arange(195) % 4
    with pytest.warns(ScopWarning, match="'refused'.*read as a factor"):
        stepwise("y ~ age", df.assign(age=pd.Series(ages, dtype=dtype)))
    assert stepwise("y ~ factor(age)", df.assign(age=ages)).n_candidates == 1


def test_categories_that_are_measurements(df):
    with pytest.warns(ScopWarning, match="50 numbers as its levels"):
        stepwise("y ~ age", df.assign(age=pd.Categorical(np.arange(200.0) % 50)))


@pytest.mark.parametrize("form", [lambda t: t, str, pd.Timestamp.date])
def test_a_note_among_dates_is_named(df, form):
    days = pd.date_range("2021", periods=40).repeat(5)
    df["day"] = pd.Series(["unknown", *map(form, days[1:])], dtype=object)
    with pytest.raises(ScopError, match="'day' holds dates.*'unknown'"):
        stepwise("y ~ .", df)


def test_text_and_zeros_as_sas_gives_them(df):
    df["y"] += 2 * (df.g == "q")
    df["g"], df["w"] = df.g.replace("r", " "), np.arange(200.0) % 3
    sas = df.assign(g=df.g.map(str.encode), w=df.w.replace(0, 5.397605346934028e-79))
    fits = [stepwise("y ~ a + g", each, weights="w") for each in (df, sas)]
    assert str(fits[0]) == str(fits[1])
    assert_allclose(fits[0].predict(sas), fits[1].predict(df))
    assert stepwise("y ~ I(g == 'q')", sas).selected == ["I(g == 'q')"]
    with pytest.raises(ScopError, match="encoding="):
        stepwise("y ~ g", df.assign(g=np.resize([b"caf\xe9", b"tea"], 200)))


@pytest.mark.parametrize(
    "convert",
    [
        lambda days: days.to_numpy().astype(">f8"),
        lambda days: days.to_numpy().astype(">i4"),
        lambda days: [date(9990, 1, 1) + timedelta(day) for day in days],
        lambda days: [str(date(1066, 1, 1) + timedelta(day)) for day in days],
        lambda days: pd.to_datetime(days + 2e4, unit="D").astype(
            "timestamp[ns][pyarrow]"
        ),
        lambda days: pd.to_timedelta(days, unit="D").astype("duration[ns][pyarrow]"),
    ],
)
def test_rare_dtypes(df, convert):
    days = (100 * df.a).round()
    df = pd.DataFrame({"when": convert(days), "y": df.y.where(df.index > 0)})
    fit = stepwise("y ~ when", df)
    assert fit.params["when"] == pytest.approx(np.polyfit(days[1:], df.y[1:], 1)[0])
    assert fit.predict(df).notna().all()


def test_a_sparse_flag_is_named_as_a_dense_one(df):
    df["flag"] = pd.arrays.SparseArray(df.a > 0)
    assert list(stepwise("y ~ flag", df).params.index) == ["Intercept", "flag[T.True]"]


@pytest.mark.parametrize("form", ["%YQ%q", "%Y-%m", "%Y Q%q"])
def test_periods_as_text_are_named(df, form):
    df["when"] = pd.period_range("2000", periods=40, freq="Q").repeat(5).strftime(form)
    with pytest.warns(ScopWarning, match="'when' holds periods as text"):
        stepwise("y ~ .", df)
