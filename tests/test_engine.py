"""The lazy engine against the candidate matrix and brute-force refitting."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from scopstats import stepwise
from scopstats.options import Options
from scopstats.search.path import TermTest
from scopstats.search.problem import Problem

FORMULAS = [
    "y ~ (a + b + c + g + h)**2",
    "y ~ (a + b + g)**3",
    "y ~ a:b + g:c + bs(a, 4) + h",
]


def problem_of(formula, data, **options):
    return Problem(formula, data, Options.of(options), {})


def random_frame(seed, n=70):
    rng = np.random.default_rng(seed)
    a, b, c = rng.standard_normal((3, n))
    data = pd.DataFrame({"a": a + 2, "b": b + 0.7 * a, "c": np.exp(c)})
    data["g"] = rng.choice(list("pqrs"), n, p=[0.5, 0.3, 0.15, 0.05])
    data["h"] = rng.choice(list("uvw"), n)
    data["w"] = rng.uniform(0.3, 3, n)
    data["y"] = a + a * b + (data.g == "q") + rng.standard_normal(n)
    return data


def least_squares(columns, y, weights):
    """The residual sum of squares and the rank."""
    x = np.vstack([np.ones(len(y)), *columns]).T * np.sqrt(weights)[:, None]
    y = y * np.sqrt(weights)
    beta, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-9)
    return ((y - x @ beta) ** 2).sum(), rank


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    formula=st.sampled_from(FORMULAS),
    hierarchy=st.sampled_from(["parents", "none"]),
    weights=st.sampled_from([None, "w"]),
)
def test_gains_equal_refitting_along_any_path(seed, formula, hierarchy, weights):
    problem = problem_of(
        formula, random_frame(seed), hierarchy=hierarchy, weights=weights
    )
    path, space, outcome = (
        problem.path(),
        problem.space,
        problem.sample.outcome,
    )
    rng = np.random.default_rng(seed)

    def refit(terms):
        return least_squares(map(space.columns, terms), outcome.y, outcome.weights)

    for _ in range(6):
        rss, rank = refit(path.roles)
        assert (path.fit.rss, path.fit.rank) == (pytest.approx(rss), rank)
        gains, ranks = path.gains()
        for index in np.flatnonzero(path.eligible()):
            new_rss, new_rank = refit([*path.roles, space.term(index)])
            assert ranks[index] == new_rank - rank
            assert gains[index] == pytest.approx(rss - new_rss, abs=1e-4 * rss)
        for term in path.roles:
            new_rss, new_rank = refit(set(path.roles) - {term})
            gain, df = path.fit.wald(term)
            assert (gain, df) == (
                pytest.approx(new_rss - rss, abs=1e-7),
                rank - new_rank,
            )
        if path.removable() and (rng.random() < 0.35 or not path.eligible().any()):
            term = path.removable()[rng.integers(len(path.removable()))]
            path.drop(
                TermTest(term, 1, 0, 0.5, {}), lambda t: TermTest(t, 1, 0, 0.5, {})
            )
        elif path.eligible().any():
            term = space.term(rng.choice(np.flatnonzero(path.eligible())))
            path.add(TermTest(term, 1, 0, 0.5, {}))


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_forward_search_equals_brute_force(seed):
    data = random_frame(seed)
    columns = {name: data[name].to_numpy()[None] for name in "abc"}
    columns["g"] = pd.get_dummies(data.g).to_numpy(float).T
    for i, left in enumerate("abc"):
        columns[f"I({left}**2)"] = columns[left] ** 2
        for right in "abcg"[i + 1 :]:
            columns[f"{left}:{right}"] = columns[left] * columns[right]
    chosen, p_values = [], []

    def p_value(term):
        fits = ([columns[t] for t in terms] for terms in (chosen, [*chosen, term]))
        (rss0, rank0), (rss1, rank1) = (
            least_squares(f, data.y, np.ones(70)) for f in fits
        )
        df, left = rank1 - rank0, 70 - rank1
        return stats.f.sf((rss0 - rss1) / df / (rss1 / left), df, left) if df else 1

    while (
        p := p_value(best := min(columns, key=lambda t: round(np.log(p_value(t)), 7)))
    ) < 0.3:
        chosen.append(best)
        p_values.append(p)
    fit = stepwise(
        "y ~ (a + b + c + g)**2",
        data,
        rule="fixed",
        alpha=0.3,
        test="classical",
        direction="forward",
        hierarchy="none",
    )
    assert fit.selected == chosen
    assert_allclose(fit.steps.p_value, p_values, rtol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_aic_counts_parents(seed):
    data = random_frame(seed)
    formula = "y ~ (a + b + c + h)**2"
    problem = problem_of(formula, data)
    path, space = problem.path(), problem.space

    def aic(term):
        terms = [*path.roles, *path.missing_parents(term), term]
        rss, rank = least_squares(map(space.columns, terms), data.y, np.ones(70))
        return 70 * np.log(rss / 70) + 2 * rank

    steps = stepwise(formula, data, rule="aic", direction="forward").steps
    assert len(steps) > 1
    for step in steps.itertuples():
        best = min(map(space.term, np.flatnonzero(path.eligible())), key=aic)
        assert (step.term, step.aic) == (space.label(best), pytest.approx(aic(best)))
        path.add(TermTest(best, 1, 0, 0.5, {}))


def test_logistic_gain_is_the_score_statistic():
    data = random_frame(3, n=300)
    data["y"] = (data.y > 1) * 1
    problem = problem_of("y ~ (a + b + h)**2", data, keep="a + b")
    space = problem.space
    null = sm.GLM(
        data.y, sm.add_constant(data[["a", "b"]]), sm.families.Binomial()
    ).fit()
    for index, gain in enumerate(problem.path().gains()[0]):
        extra = space.columns(space.term(index)).T
        assert gain == pytest.approx(np.squeeze(null.score_test(extra)[0]), rel=1e-5)


def test_moments_span_tiles_and_row_blocks(rng):
    data = (
        pd.DataFrame(rng.standard_normal((1500, 150)))
        .add_prefix("x")
        .assign(y=range(1500))
    )
    space = problem_of("y ~ .**2 + (x0 + ... + x20)**3", data).space
    vector = rng.standard_normal(1500)
    sums, squares = space.moments(vector[None])[0], space.grams(vector**2)[0].ravel()
    for index in rng.choice(len(space), 300):
        column = space.columns(space.term(index))[0]
        assert sums[index] == pytest.approx(column @ vector)
        assert squares[index] == pytest.approx(column**2 @ vector**2)


def test_the_candidate_matrix_is_never_built(rng):
    data = pd.DataFrame(rng.standard_normal((2000, 300))).add_prefix("x")
    data["y"] = data.x3 * data.x250 + rng.standard_normal(2000)
    tracemalloc.start()
    fit = stepwise("y ~ .**2", data, rule="bonferroni")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.selected == ["x3:x250"]
    assert peak < 0.05 * 8 * 2000 * fit.n_candidates
