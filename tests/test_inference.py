"""Each test of a candidate, against published values or a direct computation."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special, stats

from scopstats import simulate, stepwise
from scopstats.dependence.clustered import Clustered
from scopstats.families import FAMILIES
from scopstats.fitting.fit import Fit
from scopstats.fitting.outcome import Outcome
from scopstats.inference.bennett import bennett, log_bound
from scopstats.inference.catalogue import TESTS
from scopstats.inference.classical import classical
from scopstats.inference.dependent import dependent_scores
from scopstats.inference.rank import rank
from scopstats.inference.robust import first_try_within, sandwich, satterthwaite
from scopstats.inference.saddlepoint import saddlepoint
from scopstats.inference.tails import log_chi2_tail, log_f_tail
from scopstats.inference.white import white


def added_of(y, candidate, given=None, family="gaussian", **more):
    y = np.asarray(y, dtype=float)
    outcome = Outcome(y, FAMILIES[family], np.ones(len(y)), np.zeros(len(y)), **more)
    fit = Fit.intercept_only(outcome)
    if given is not None:
        fit = fit.plus({"given": np.atleast_2d(given)})
    return fit.added(np.atleast_2d(np.asarray(candidate, dtype=float)))


def clustered(added):
    return satterthwaite(added.gain, *dependent_scores(added))


def p_of(test, added):
    return float(np.exp(test(added)[0]))


def test_tails_agree_with_scipy_and_go_on_where_it_underflows():
    x = np.array([0.1, 3, 40, 900])
    assert_allclose(log_f_tail(x, 3, 50), stats.f.logsf(x, 3, 50))
    assert_allclose(log_chi2_tail(x, 4), stats.chi2.logsf(x, 4))
    far = np.array([2e3, 1e5])
    normal = np.log(2) + special.log_ndtr(-np.sqrt(far))
    assert_allclose(log_chi2_tail(far, 1), normal, rtol=1e-8)
    # With 2 numerator df the tail has a closed form.
    assert_allclose(log_f_tail(far, 2, 1e4), -5e3 * np.log1p(2 * far / 1e4), rtol=1e-9)


def test_classical_is_the_f_test(df):
    x = sm.add_constant(df[["a", "b", "c"]])
    theirs = sm.OLS(df.y, x).fit().f_test("b = 0, c = 0").pvalue
    assert p_of(classical, added_of(df.y, df[["b", "c"]].T, df.a)) == pytest.approx(
        theirs
    )


def test_sandwich_statistic_is_hc3(df):
    added = added_of(df.y, df.b, df.a)
    t = sm.OLS(df.y, sm.add_constant(df[["a", "b"]])).fit(cov_type="HC3").tvalues["b"]
    df2 = 2 / (added.directions**4).sum()
    assert p_of(sandwich, added) == pytest.approx(2 * stats.t.sf(abs(t), df2))


@pytest.mark.parametrize("columns", [["b"], ["b", "c"]])
def test_clusters_of_one_row_give_the_row_sandwich(df, columns):
    added = added_of(df.y, df[columns].T, df.a, dependence=Clustered(np.arange(200)))
    assert p_of(clustered, added) == pytest.approx(p_of(sandwich, added), rel=1e-2)


def test_cluster_level_block_is_the_jackknife(rng):
    """For predictors that are constant in clusters, leaving one out is exact."""
    x, cluster = rng.standard_normal((3, 12)), np.repeat(np.arange(12), 5)
    y = rng.standard_normal(12)[cluster] + rng.standard_normal(60)
    by_row = added_of(y, x[1:, cluster], x[0, cluster], dependence=Clustered(cluster))
    by_mean = added_of(
        y.reshape(12, 5).mean(axis=1), x[1:], x[0], dependence=Clustered(np.arange(12))
    )
    assert p_of(clustered, by_row) == pytest.approx(p_of(clustered, by_mean))


def test_rank_is_spearman(df):
    theirs = stats.spearmanr(df.b, df.y.round()).pvalue
    assert p_of(rank, added_of(df.y.round(), df.b.rank())) == pytest.approx(theirs)


@pytest.mark.parametrize("columns", [["b"], ["b", "c"]])
def test_white_is_wooldridges_auxiliary_regression(df, columns):
    given = sm.add_constant(df.a)
    e = sm.OLS(df.y, given).fit().resid
    scores = np.column_stack([sm.OLS(df[c], given).fit().resid * e for c in columns])
    statistic = 200 - sm.OLS(np.ones(200), scores).fit().ssr
    ours = p_of(white, added_of(df.y, df[columns].T, df.a))
    assert ours == pytest.approx(stats.chi2.sf(statistic, len(columns)))


def test_bennett_bound():
    assert np.exp(log_bound(3.5, 2)) == pytest.approx(0.08991567)
    assert np.exp(log_bound(4, 0.05)) == pytest.approx(0.0005452058)


@pytest.mark.parametrize("bounds", [None, (-12, 12)])
def test_bennett_column_of_the_table(df, bounds):
    fit = stepwise("y ~ a + b", df, keep="a + b", bounds=bounds)
    x = fit.design(df)
    full = sm.OLS(df.y, x).fit()
    for name in x:
        rest = x.drop(columns=name)
        null, c = sm.OLS(df.y, rest).fit(), sm.OLS(x[name], rest).fit().resid
        length = np.linalg.norm(c)
        s = max(full.bse[name], full.HC3_se[name]) * length
        reach = 12 + null.fittedvalues.abs() if bounds else null.resid.abs().max()
        t, m = abs(c @ null.resid) / length / s, (c.abs() * reach).max() / length / s
        bound = np.exp(t / m - (t / m + 1 / m**2) * np.log(1 + m * t))
        assert fit.table.p_bennett[name] == pytest.approx(min(1, 2 * bound), rel=1e-6)


def test_stines_leverage_point():
    data = simulate.leverage_point().data
    added = added_of(data.y, data.x1)
    assert stats.norm.isf(p_of(classical, added) / 2) > 10
    assert stats.norm.isf(p_of(white, added) / 2) == pytest.approx(1, abs=0.15)
    for family in ("gaussian", "binomial"):
        samples = (simulate.leverage_point(seed=seed).data for seed in range(25))
        bounds = [
            p_of(bennett, added_of(s.y, s.x1, family=family)) / 2 for s in samples
        ]
        assert 0.01 < np.median(bounds) < 0.02
    # "Common sense suggests p ≈ 1/1000."
    logistic = added_of(data.y, data.x1, family="binomial")
    assert 2e-4 < p_of(saddlepoint, logistic) < 2e-3


def test_stines_hidden_effect():
    data = simulate.hidden_effect(100_000).data
    fit = sm.OLS(data.y, sm.add_constant(data.x1)).fit()
    assert 10 * fit.bse.x1 == pytest.approx(3.6, abs=0.1)
    assert 10 * fit.HC0_se.x1 == pytest.approx(0.9, abs=0.15)


def test_saddlepoint_is_near_the_exact_tail(rng):
    x = np.exp(rng.standard_normal(18))
    y = (stats.rankdata(x) > 15) * 1.0
    outcomes = np.array(list(itertools.product((0, 1), repeat=18)))
    chance = np.where(outcomes, y.mean(), 1 - y.mean()).prod(axis=1)
    scores = np.abs(outcomes @ (x - x.mean()))
    exact = chance[scores >= y @ (x - x.mean()) - 1e-9].sum()
    added = added_of(y, x, family="binomial")
    assert p_of(saddlepoint, added) == pytest.approx(exact, rel=0.25)
    assert p_of(classical, added) < 0.6 * exact


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("width", [1, 3])
def test_no_test_depends_on_a_blocks_coding(rng, name, width):
    x = np.exp(rng.standard_normal((width + 1, 150)))
    y = rng.random(150) < special.expit(x[1] - 3)
    recoded = rng.standard_normal((width, width)) @ x[1:] + 2 * x[0] - 7
    first, second = (added_of(y, c, x[0], "binomial") for c in (x[1:], recoded))
    assert TESTS[name](first) == pytest.approx(TESTS[name](second), rel=1e-5)


def test_clipping_restores_the_power_of_a_skewed_column(rng):
    x = np.exp(1.5 * rng.standard_normal(300))
    added = added_of(0.4 * np.log(x) + 0.03 * x + rng.standard_normal(300), x)
    assert p_of(TESTS["robust"], added) < 1e-4 < p_of(sandwich, added)


@pytest.mark.parametrize("seed", range(5))
def test_the_terms_of_a_model_tested_together_and_one_by_one(seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=(4, 60))
    y = rng.normal(0.5 * x[0] + 0.2 * x[1], x[2])
    outcome = Outcome(y, FAMILIES["gaussian"], np.ones(60), np.zeros(60))
    fit = Fit.intercept_only(outcome).plus({j: x[[j]] for j in range(4)})
    own = np.vstack([fit.span.own_directions[j] for j in range(4)])
    additions = [fit.minus(j).added(x[[j]]) for j in range(4)]
    expected = [max(classical(added)[0], sandwich(added)[0]) for added in additions]
    assert first_try_within(fit, own) == pytest.approx(expected)
