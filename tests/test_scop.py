"""SCOP's permutation tests."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scopstats import ScopError, scop, simulate, stepwise

MINSTERS_OWN = {"rule": "fixed", "permute": "response"}
FORMS = [{}, {"rule": "adaptive"}, {"permute": "response"}, MINSTERS_OWN]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("model", [1, 2, 4])
def test_recovers_minsters_models(model, form):
    samples = (simulate.minster(model, seed=seed) for seed in range(10))
    exact = [
        set(scop("y ~ .", s.data, **form).variables) == set(s.variables)
        for s in samples
    ]
    assert sum(exact) >= (6 if form.get("rule") == "adaptive" else 8)


def test_shuffling_residuals_survives_collinearity():
    data, truth, *_ = simulate.minster(1, rho=0.9)
    assert set(scop("y ~ .", data).variables) == set(truth)
    assert set(scop("y ~ .", data, permute="response").variables) != set(truth)


def test_p_value_is_that_of_the_exact_permutation_test(rng):
    x, y = np.exp(rng.standard_normal((2, 8)))
    y += x
    exact = stats.permutation_test(
        (y,),
        lambda v, axis: (v @ (x - x.mean())) ** 2,
        permutation_type="pairings",
        n_resamples=np.inf,
        alternative="greater",
        vectorized=True,
    ).pvalue
    for rule in ("fixed", "bonferroni"):
        fit = scop(
            "y ~ x",
            {"x": x, "y": y},
            rule=rule,
            permute="response",
            alpha=0.9,
            permutations=40_000,
        )
        assert fit.steps.p_value[1] == pytest.approx(
            exact, abs=4 * np.sqrt(exact / 40_000)
        )


def test_tied_p_values_go_to_the_larger_gain(df):
    df["y"] += 3 * df.c
    steps = scop("y ~ a + c", df, permutations=99, **MINSTERS_OWN).steps
    assert list(steps.term) == ["c", "a"]
    assert list(steps.p_value) == pytest.approx([0.01, 0.01])


def test_minsters_deletion_step(rng):
    a, b, noise, error = rng.standard_normal((4, 300))
    data = {"a": a, "b": b, "both": a + b + 0.6 * noise, "y": a + b + 0.3 * error}
    steps = scop("y ~ .", data, **MINSTERS_OWN).steps
    assert list(steps.action[steps.term == "both"]) == ["add", "drop"]


@pytest.fixture
def correlated(rng):
    """Thirty near-copies of one variable, whose p-value is about 0.006."""
    shared, noise = rng.standard_normal((2, 200))
    noise -= shared * (shared @ noise) / (shared @ shared)
    x = shared[:, None] + 0.03 * rng.standard_normal((200, 30))
    return pd.DataFrame(x).add_prefix("x").assign(y=0.21 * shared + noise)


def test_permutations_sharpen_the_bound(correlated):
    assert stepwise("y ~ .", correlated, rule="bonferroni").selected == []
    assert list(scop("y ~ .", correlated).steps.decided_by) == ["permutation"]


def test_the_bound_decides_clear_cases_and_large_ones(df, correlated):
    assert list(scop("y ~ .", df).steps.decided_by) == ["bound"]
    too_many = scop("y ~ .", correlated, permutations=10**6)
    assert too_many.selected == []
    assert "too large" in str(too_many)


def test_seed(correlated):
    seeds = (1, 1, np.random.default_rng(1), 2)
    first, *others = (
        scop("y ~ .", correlated, seed=s, permutations=9999).steps for s in seeds
    )
    assert [first.equals(other) for other in others] == [True, True, False]


def test_theta_has_unit_variance_and_the_best_correlation():
    data = simulate.minster(2).data
    fit = scop("y ~ .", data)
    index = data[fit.theta.index] @ fit.theta
    assert index.var() == pytest.approx(1)
    assert index.corr(data.y) ** 2 == pytest.approx(fit.rsquared)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "aic"}, "Choose from"),
        ({"permute": "x"}, "Choose from"),
        ({"permutations": 0}, "whole number"),
        ({"permutations": 10, **MINSTERS_OWN}, "no p-value can reach"),
        ({"cluster": "g", "permute": "response"}, "cannot be shuffled"),
    ],
)
def test_bad_options(df, options, message):
    with pytest.raises(ScopError, match=message):
        scop("y ~ .", df, **options)
