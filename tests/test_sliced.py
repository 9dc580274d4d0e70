"""COP and SIRI, against their formulas computed directly."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

from scopstats import ScopError, cop, simulate, siri

both = pytest.mark.parametrize("select", [cop, siri])


def sir_eigenvalues(x, slices):
    means = x.groupby(slices).transform("mean")
    values = linalg.eigh(means.cov(), x.cov(), eigvals_only=True)
    return np.pad(values, (4 - len(values), 0))


def test_cop_statistic(df):
    df["y"] += df.b
    slices = pd.qcut(df.y, 5, labels=False)
    old, new = (
        sir_eigenvalues(df[["a"]], slices),
        sir_eigenvalues(df[["a", "b"]], slices),
    )
    statistic = 200 * ((new - old) / (1 - new)).sum()
    step = cop("y ~ .", df).steps.loc[2]
    assert (step.term, step.df, step.statistic) == ("b", 4, pytest.approx(statistic))
    assert np.log(step.p_value) == pytest.approx(stats.chi2.logsf(statistic, 4))


def test_siri_statistic(df):
    df["y"] += 3 * df.b**2

    def log_variance(part):
        return len(part) * np.log(
            np.var(part.b - np.polyval(np.polyfit(part.a, part.b, 1), part.a))
        )

    parts = [part for _, part in df.groupby(pd.qcut(df.y, 5, labels=False))]
    statistic = (log_variance(df) - sum(map(log_variance, parts))) * (1 - 5 * 3 / 200)
    step = siri("y ~ b", df, keep="a").steps.loc[1]
    assert (step.decided_by, step.df, step.statistic) == (
        "variances",
        12,
        pytest.approx(statistic),
    )


def test_only_siri_sees_a_product():
    data = simulate.stock_market(400).data
    data["y"] += 2 * data.x1 * data.x2
    assert cop("y ~ .", data).selected == []
    assert "dependence of any kind" in str(siri("y ~ .", data))


@both
def test_factors_and_a_binary_response(df, select):
    df["y"] = np.where(df.y + 3 * (df.g == "q") > 1, "yes", "no")
    fit = select("y ~ .", df, alpha=0.001)
    assert fit.selected == ["a", "g"]
    assert fit.predict(df).between(0, 1).all()
    assert "in 2 slices" in str(fit)


@both
def test_little_is_selected_from_noise(select):
    samples = (simulate.stock_market(200, seed=seed).data for seed in range(100))
    assert sum(bool(select("y ~ .", data).selected) for data in samples) <= 10


@both
@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a * b", {}, "cannot have products"),
        ("y ~ a + offset(b)", {}, "no offset"),
        ("y ~ a", {"cluster": "g"}, "cluster= does not apply"),
        ("y ~ a", {"slices": 1}, "from 2 up"),
        ("y ~ a", {"slices": 150}, "Use fewer"),
    ],
)
def test_refusals(df, select, formula, options, message):
    with pytest.raises(ScopError, match=message):
        select(formula, df, **options)
