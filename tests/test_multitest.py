"""Bonferroni, step-down testing and alpha-investing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests

from scopstats import ScopError
from scopstats.multitest import (
    AlphaInvestor,
    alpha_investing,
    bonferroni,
    error_rates,
    step_down,
)

p_lists = st.lists(st.floats(0, 1).map(lambda u: u**4), min_size=1, max_size=30)
PROCEDURES = [
    bonferroni,
    step_down,
    alpha_investing,
    lambda p: alpha_investing(p, "conservative"),
]


@given(p_lists)
@settings(max_examples=20)  # statsmodels' Holm collects garbage at every call
def test_against_statsmodels(p):
    assert list(bonferroni(p).rejected) == list(
        multipletests(p, method="bonferroni")[0]
    )
    ours, step_up = step_down(p).rejected, multipletests(p, method="fdr_bh")[0]
    assert (multipletests(p, method="holm")[0] <= ours).all()
    assert (ours <= step_up).all()


def test_step_down_stops_at_the_first_failure():
    result = step_down([0.036, 0.001, 0.03, 0.9])
    assert list(result.rejected) == [False, True, False, False]
    assert_allclose(result.threshold, [0.0375, 0.0125, 0.025, 0.05])


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_labels_and_order_are_kept(procedure):
    result = procedure(pd.Series([1e-6, 0.7, 1e-5], index=["z", "a", "z"]))
    assert list(zip(result.index, result.rejected, strict=True)) == [
        ("z", True),
        ("a", False),
        ("z", True),
    ]
    assert procedure([]).rejected.empty


@pytest.mark.parametrize("procedure", PROCEDURES)
@pytest.mark.parametrize(
    "p", [[0.1, 1.2], [-0.1], [np.nan], [None, 0.1], ["a"], np.ones((2, 2))]
)
def test_bad_p_values(procedure, p):
    with pytest.raises(ScopError, match="p-value"):
        procedure(p)


def test_aggressive_bids_by_hand():
    result = alpha_investing([0.5, 0.001, 0.5, 0.5])
    w1 = 0.0475 - 0.02375 / (1 - 0.02375)
    w2 = w1 + 0.05
    w3 = w2 - (w2 / 2) / (1 - w2 / 2)
    assert_allclose(result.threshold, [0.02375, w1 / 3, w2 / 2, w3 / (1 + w3)])
    assert_allclose(result.wealth, [w1, w2, w3, 0], atol=1e-15)


def test_conservative_passes_by_hand():
    result = alpha_investing([0.025, 0.001, 0.9, 0.9], "conservative")
    reached = b = 0.0475 / 4.0475
    wealth = 0.05 + 0.0475 / 4
    b = wealth / (wealth + 3)
    assert list(result.rejected) == [True, True, False, False]
    assert_allclose(result.threshold[:2], [reached + b - reached * b, reached])


@given(p_lists, st.floats(0, 1))
def test_one_at_a_time_is_the_batch_and_never_in_debt(p, share):
    for strategy in ("aggressive", lambda standing: share * standing.max_bid):
        investor = AlphaInvestor(strategy=strategy, n_tests=len(p))
        results = [investor.test(each) for each in p]
        assert results == list(alpha_investing(p, strategy).rejected)
        assert (investor.history.wealth >= 0).all()


def test_bad_bids():
    investor = AlphaInvestor(n_tests=1)
    for bid in (0.0475, -0.01, np.nan, "0.01"):
        with pytest.raises(ScopError, match="wealth of 0.0475 allows"):
            investor.test(0.5, bid)
    with pytest.raises(ScopError, match="p-value"):
        investor.test(np.nan)
    assert investor.test(0.03, bid=0.04)
    with pytest.raises(ScopError, match="n_tests=1"):
        investor.test(0.5)
    with pytest.raises(ScopError, match="A bid of 0.5"):
        alpha_investing([0.1], lambda standing: 0.5)
    with pytest.raises(ScopError, match="give n_tests"):
        AlphaInvestor(strategy="conservative")


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_mfdr_is_controlled(rng, procedure):
    means = np.r_[np.full(10, 4.0), np.zeros(40)]
    p = 2 * stats.norm.sf(np.abs(rng.normal(means, size=(400, 50))))
    rates = error_rates([procedure(row).rejected for row in p], means > 0)
    assert rates.mFDR < 0.06
    assert rates.correct > 7
    assert error_rates(p < 0.05, means > 0).mFDR > 0.1


def test_error_rates_checks_its_input():
    with pytest.raises(ScopError, match="shape"):
        error_rates([[True, False]], [True])
    with pytest.raises(ScopError, match="True or False"):
        error_rates([[0.3, 0.01]], [True, False])
