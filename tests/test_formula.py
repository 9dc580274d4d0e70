"""The formula language."""

import logging
import math
import sys

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from scopstats import ScopError, scop, simulate, stepwise
from scopstats.formula.atoms import term_label
from scopstats.formula.expressions import Scope
from scopstats.formula.parser import Parser
from scopstats.formula.terms import as_tuple


def expand(right_side, columns="a b c d", squares=True):
    names = ["y", *(columns.split() if isinstance(columns, str) else columns)]
    parser = Parser(Scope({name: name for name in names}, {}, 200), squares)
    terms = parser.formula(f"y ~ {right_side}").terms
    return [term_label(as_tuple(row), parser.atoms) for row in terms]


def test_stines_ninety_candidates():
    fit = scop("y ~ (x1+...+x12)**2", data=simulate.stock_market().data)
    assert fit.n_candidates == 90
    assert "90 (12 linear, 12 squares, 66 interactions)" in str(fit)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("(a + b)**2", "a b I(a**2) a:b I(b**2)"),
        ("(a + b)^2", "a b I(a**2) a:b I(b**2)"),
        ("a**3", "a I(a**2) I(a**3)"),
        ("a**2 + I(a^2)", "a I(a**2)"),
        ("(a + b)**2 - I(b**2) - b:a", "a b I(a**2)"),
        ("I(a**2):b + I(a**2):a", "I(a**2):b I(a**3)"),
        (".", "a b c d"),
        (". - b - y", "a c d"),
        ("(. - a - b)**2", "c d I(c**2) c:d I(d**2)"),
        ("a:.", "a a:b a:c a:d"),
        ("b + ... + d", "b c d"),
        ("1 + a - 0", "a"),
        ("log(a) + np.log(a)", "log(a)"),
        ("a +\n b", "a b"),
        ("1", ""),
    ],
)
def test_expansion(text, terms):
    assert expand(text) == terms.split()


def test_numbered_runs_follow_the_numbers():
    assert expand("x9+...+x11", "x11 z x9 x10") == ["x9", "x10", "x11"]
    assert expand("v08 + ... + v10", "v08 v09 v10") == ["v08", "v09", "v10"]


def test_r_names():
    columns = ["Sepal.Length", "floor area", "a`b", "class"]
    text = "Sepal.Length:`floor area` + log(Sepal.Length + class)"
    text += " + Q('floor area') + `a``b`"
    assert expand(text, columns) == [
        "Sepal.Length:`floor area`",
        "log(Sepal.Length + class)",
        "`floor area`",
        "`a``b`",
    ]


patsy_formulas = st.recursive(
    st.sampled_from("abcd"),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/:"), inner)
        | st.builds("({})**{}".format, inner, st.integers(1, 3))
    ),
    max_leaves=8,
)


@settings(max_examples=300)
@given(patsy_formulas)
def test_without_squares_the_expansion_is_patsys(text):
    theirs = patsy.ModelDesc.from_formula(text).rhs_termlist[1:]
    ours = expand(text, squares=False)
    assert len(ours) == len(theirs)
    assert {frozenset(term.split(":")) for term in ours} == {
        frozenset(factor.code for factor in term.factors) for term in theirs
    }


@given(st.integers(1, 4), st.integers(1, 5))
def test_a_power_has_every_monomial(p, k):
    terms = expand(f"({' + '.join('abcd'[:p])})**{k}")
    assert len(set(terms)) == len(terms) == math.comb(p + k, k) - 1


def test_factors_flags_and_splines_have_no_powers(df):
    df["flag"] = np.where(df.b > 0, 7, 3)
    assert stepwise("y ~ (g + flag + bs(c, df=4))**2", df).n_candidates == 6
    assert stepwise("y ~ (a + b)**2", df, squares=False).n_candidates == 3


def test_a_factor_or_spline_is_one_term(df):
    df["y"] = np.sin(2 * df.b) + 2 * (df.g == "q") + df.c / 5
    steps = stepwise("y ~ g + bs(b, df=6) + a", df).steps
    assert dict(zip(steps.term, steps.df, strict=True)) == {"g": 2, "bs(b, df=6)": 6}


def test_caret_is_never_xor(df):
    df["k"] = np.arange(200, dtype=np.int16)
    fit = stepwise("y ~ a", df, keep="I(2 * k^2 + 1)")
    assert_allclose(fit.design(df).iloc[:, 1], 2 * np.arange(200.0) ** 2 + 1)


@pytest.mark.parametrize(
    ("formula", "message", "place"),
    [
        ("y ~ a - 1", "intercept", "1"),
        ("y ~ 0 + a", "intercept", "0"),
        ("y ~ -1 + a", "intercept", "1"),
        ("y ~ .**2 - c", r"\(\. - c\)\*\*2", "c"),
        ("y ~ a + bb", "Did you mean 'b'", "bb"),
        ("y ~ . - cc", "Did you mean 'c'", "cc"),
        ("y ~ log(aa) + b", "no column 'aa'", "log(aa)"),
        ("y ~ lgo(a)", "Did you mean 'log'", "lgo(a)"),
        ("y ~ a + ...", "between two columns", "..."),
        ("y ~ c + ... + a", "Swap", "..."),
        ("y ~ a**b", "whole number", "b"),
        ("y ~ a**99", "degree 99", "a**99"),
        ("y ~ a + y", "response", "y"),
        ("y ~ a * 2", "number", "2"),
        ("y ~ (a + b", "Unmatched", "("),
        ("y ~ a:offset(b)", "stands alone", "offset(b)"),
        ("y + b ~ a", "one response", "y + b"),
        ("a + b", "Name the response", "a + b"),
    ],
)
def test_errors_underline_the_place(df, formula, message, place):
    with pytest.raises(ScopError, match=message) as caught:
        stepwise(formula, df)
    shown, carets = str(caught.value).splitlines()[-2:]
    assert shown[carets.index("^") : len(carets)] == place


def test_a_misspelt_column_is_not_found_among_the_callers_arrays(df):
    aa = df.a.to_numpy()
    for formula, keep in [("y ~ aa", None), ("y ~ I(b * aa)", None), ("y ~ b", "aa")]:
        with pytest.raises(ScopError, match="no column 'aa'. Did you mean 'a'"):
            stepwise(formula, df, keep=keep)
    assert len(aa) == len(df)


def test_the_callers_functions_outlive_the_call(df):
    def analyse():
        knots = [-0.5, 0.5]  # noqa: F841

        def half(x):
            return x / 2

        return stepwise("y ~ half(a) + bs(b, knots=knots)", df)

    fit = analyse()
    assert fit.selected == ["half(a)"]
    assert fit.params["half(a)"] == pytest.approx(4, abs=0.4)
    assert_allclose(fit.refit("ols", df).predict(df[:3]), fit.predict(df[:3]))


@pytest.mark.parametrize("log", [logging.getLogger(), math.log])
def test_other_things_called_log_do_not_get_in_the_way(df, log):
    assert stepwise("y ~ log(a + 9)", df).selected == ["log(a + 9)"]


def test_long_formulas(rng):
    limit = sys.getrecursionlimit()
    data = pd.DataFrame(rng.standard_normal((60, 20_000))).add_prefix("x")
    data["y"] = 3 * data.x1500 + rng.standard_normal(60)
    written = "y ~ " + " + ".join(data.columns[:2000])
    for formula, count in (("y ~ .", 20_000), (written, 2_000)):
        fit = stepwise(formula, data)
        assert (fit.n_candidates, fit.selected) == (count, ["x1500"])
    with pytest.raises(ScopError, match="200,030,000 terms.*auction"):
        stepwise("y ~ .**2", data)
    with pytest.raises(ScopError, match="400,000,000 terms"):
        stepwise("y ~ .:.", data)
    assert sys.getrecursionlimit() == limit


CALLS = ["log(", "I(", "C(", "Q(", "bs(", "poly(", "offset(", "is_missing(", "scale("]
PIECES = [
    *"abgy.+-*^:/~()()012,=`'\"[]{#\\é> \n\0",
    *("zz", "...", "**", ".5", "np.", "`a`", "'a'", "lambda", "df=4", *CALLS),
]
jumbles = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
FUZZ_DATA = pd.DataFrame(
    np.random.default_rng(0).uniform(1, 2, (40, 3)), columns=list("aby")
)
FUZZ_DATA["g"] = ["p", "q"] * 20


@settings(max_examples=1500)
@given(
    jumbles.map("y ~ {}".format)
    | jumbles.map("{} ~ a".format)
    | st.builds("y ~ {}{})".format, st.sampled_from(CALLS), jumbles)
    | st.text(max_size=20)
)
def test_any_text_gives_a_result_or_points_at_the_place(text):
    try:
        report = str(stepwise(text, FUZZ_DATA))
    except ScopError as error:
        names_the_place = str(error).startswith(("The response", "The offset"))
        assert names_the_place or str(error).endswith("^"), str(error)
    else:
        assert "Candidates" in report
