"""What must not change a result."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from scopstats import scop, stepwise

FORMULA = "y ~ (a + b + k + g)**2"


def make(seed, family):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_normal((300, 2)), columns=["a", "b"])
    data["k"], data["g"] = (
        rng.integers(-300, 300, 300),
        rng.choice(["p", "q", "r"], 300),
    )
    eta = data.b + data.a * data.b + data.k / 200 + (data.g == "q") * (1 + data.a) - 0.3
    data["y"] = {
        "gaussian": eta + rng.standard_normal(300),
        "binomial": (rng.random(300) < expit(eta)) * 1,
        "poisson": rng.poisson(np.exp(np.tanh(eta / 3) + 1.5)),
    }[family]
    data.loc[:14, "a"] = np.nan
    return data


CHANGES = {
    "row order": lambda d: d.sample(frac=1, random_state=0),
    "column order": lambda d: d[d.columns[::-1]],
    "reference level": lambda d: d.assign(
        g=pd.Categorical(d.g, ["r", "none", "q", "p"])
    ),
    "units": lambda d: d.assign(b=d.b * 1e-9, a=d.a * 1e7),
    "origin": lambda d: d.assign(b=d.b + 1970, a=d.a - 1e5),
    "timestamp": lambda d: d.assign(k=d.k * 2**30 + 1_700_000_000 * 10**9),
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "int16": lambda d: d.astype({"k": np.int16}),
    "objects": lambda d: d.astype(object),
    "text": lambda d: d.map(lambda v: "" if v != v else f" {v}"),
}


def term_sets(fit):
    return [set(term.split(":")) for term in fit.selected]


@pytest.mark.parametrize("change", CHANGES)
@settings(max_examples=6)
@given(
    seed=st.integers(0, 10**6),
    family=st.sampled_from(["gaussian", "binomial", "poisson"]),
    select=st.sampled_from([scop, stepwise]),
)
def test_terms_and_fitted_values(change, seed, family, select):
    data = make(seed, family)
    changed = CHANGES[change](data)
    first, second = (select(FORMULA, d, family=family) for d in (data, changed))
    assert first.selected == second.selected != []
    assert_allclose(
        second.predict(changed).sort_index(), first.predict(data), atol=1e-6
    )
    for kind in ("ols", "glm", "gam", "index"):
        fitted = second.refit(kind).predict(changed).sort_index()
        assert_allclose(fitted, first.refit(kind).predict(data), atol=1e-4)
    if change in ("units", "origin", "timestamp"):
        columns = ["p_value", "p_bennett"]
        assert_allclose(second.table[columns][1:], first.table[columns][1:], rtol=1e-4)


@settings(max_examples=20)
@given(
    seed=st.integers(0, 10**6),
    order=st.permutations("abkg"),
    hierarchy=st.sampled_from(["parents", "strict", "none"]),
    rule=st.sampled_from(["adaptive", "aic"]),
)
def test_order_of_terms(seed, order, hierarchy, rule):
    data = make(seed, "gaussian")
    formulas = (FORMULA, f"y ~ ({' + '.join(order)})**2")
    first, second = (
        stepwise(f, data, hierarchy=hierarchy, rule=rule) for f in formulas
    )
    assert term_sets(first) == term_sets(second)
    assert_allclose(first.predict(data), second.predict(data), atol=1e-8)


@pytest.mark.parametrize(
    "spell",
    [
        lambda y: y == 1,
        lambda y: (y == 1).astype("boolean"),
        lambda y: (y == 1).astype(object),
        lambda y: y.map({0: "no", 1: "yes"}),
        lambda y: y.map({0: "no", 1: "Yes"}),
        lambda y: y.astype(str),
        lambda y: 2.0 * y - 1,
        lambda y: pd.Categorical.from_codes(y, ["survived", "died"]),
    ],
)
def test_spelling_of_a_binary_response(spell):
    data = make(1, "binomial")
    first, second = (scop(FORMULA, d) for d in (data, data.assign(y=spell(data.y))))
    assert first.selected == second.selected
    assert_allclose(first.predict(data), second.predict(data))
    assert_allclose(first.refit("gam").predict(data), second.refit("gam").predict(data))


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_units_and_origin_of_the_response(scale, shift):
    data = make(2, "gaussian")
    first, second = (
        scop(FORMULA, d) for d in (data, data.assign(y=data.y * scale + shift))
    )
    assert first.selected == second.selected
    assert_allclose(second.table.p_value[1:], first.table.p_value[1:], rtol=1e-3)
    for kind in ("ols", "gam", "index"):
        fitted = (second.refit(kind).predict(data) - shift) / scale
        assert_allclose(fitted, first.refit(kind).predict(data), atol=1e-4)
