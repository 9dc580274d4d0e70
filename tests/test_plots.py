"""The plots draw the numbers that they claim to."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from scopstats import ScopError, auction, load_dataset, scop, stepwise


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().startswith(label))
    return found.get_xydata().T.astype(float)


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_path():
    options = {"rule": "fixed", "test": "classical", "alpha": 0.06}
    fit = stepwise("y ~ .", load_dataset("cement"), **options)
    ax = fit.plot()
    assert row_labels(ax) == ["+ x4", "+ x1", "+ x2", "− x4", "x4"]
    assert_allclose(10 ** -line(ax, "enters")[0], fit.steps.p_value[:3])
    assert_allclose(10 ** -line(ax, "threshold")[0][:8:2], fit.steps.threshold)


def test_coefficients_are_per_standard_deviation(df):
    fit = stepwise("y ~ a", df.assign(a=1000 * df.a), keep="g")
    _, given = plt.subplots()
    assert fit.plot("coefficients", given) is given
    assert row_labels(given) == ["g[q]", "g[r]", "a"]
    ends = np.array(given.collections[0].get_segments())[:, :, 0]
    sizes = np.array([[1], [1], [1000 * df.a.std()]])
    assert_allclose(ends, fit.table[["ci_low", "ci_high"]][1:] * sizes)


def test_half_normal(df):
    ax = stepwise("y ~ a + b + c", df).plot("halfnormal")
    t = [smf.ols(f"y ~ a + {x}", df).fit().tvalues[x] for x in "bc"]
    assert_allclose(line(ax, "left out")[1], sorted(np.abs(t))[::-1], atol=0.02)
    assert [text.get_text() for text in ax.texts] == ["a"]


def test_wealth(df):
    fit = auction("y ~ .**2", df)
    ax = fit.plot("wealth")
    assert [t.get_text() for t in ax.get_legend().texts] == list(fit.experts.index)
    final = [each.get_ydata()[-1] for each in ax.lines]
    assert_allclose(final, fit.experts.wealth, rtol=0.01)


def test_residuals_and_index(df):
    fit = stepwise("y ~ .", df)
    x, y = fit.plot("residuals", data=df[:50]).lines[0].get_data()
    assert_allclose([x, x + y], [fit.predict(df[:50]), df.y[:50]])
    x, y = fit.plot("index").lines[0].get_data()
    assert_allclose([x, y], [(df.a - df.a.mean()) / df.a.std(), df.y])


def test_each_ridge_has_a_panel(df):
    df["y"] += 3 * np.cos(2 * df.b)
    axes = scop("y ~ .", df, nonlinear=True).plot("index")
    by_name = {ax.get_xlabel()[-1]: ax for ax in axes}
    x, y = by_name["b"].lines[1].get_data()
    assert np.corrcoef(y, np.cos(2 * (x * df.b.std() + df.b.mean())))[0, 1] > 0.97


def test_lift_and_calibration(df):
    df["y"] = df.y > 1
    fit = stepwise("y ~ a", df)
    rows, events = line(fit.plot("lift"), "model")
    expected = df.y[df.a.sort_values(ascending=False).index].cumsum() / df.y.sum()
    assert_allclose([rows[1:], events[1:]], [np.arange(1, 201) / 200, expected])
    fit = stepwise("y ~ 1", df, keep="g")
    predicted, observed = line(fit.plot("calibration"), "a bin")
    assert_allclose([predicted, observed], [sorted(df.y.groupby(df.g).mean())] * 2)


def test_partial_effects_by_name(df):
    df["y"] += 2 * np.sin(2 * df.b) + 3 * (df.g == "q")
    df["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(df.c * 100, "D")
    gam = stepwise("y ~ a + g", df, keep="b + day").refit("gam")
    ax = gam.plot("b")
    x, y = ax.lines[1].get_data()
    inner = np.abs(x) < 1.8
    truth = 2 * np.sin(2 * x) - 2 * np.sin(2 * df.b).mean()
    assert np.abs(y - truth)[inner].max() < 0.5
    band = ax.collections[0].get_paths()[0]
    assert band.contains_points(np.column_stack([x, truth])[inner]).mean() > 0.8
    levels = gam.plot("g")
    assert [label.get_text() for label in levels.get_xticklabels()] == list("pqr")
    predicted = gam.predict(df[:3].assign(a=0, b=0, day=df.day[0], g=list("pqr")))
    assert_allclose(np.diff(levels.lines[1].get_ydata()), np.diff(predicted))
    assert {ax.get_xlabel() for ax in gam.plot()} == {"a", "b", "g", "day"}
    assert gam.plot("a:b").get_ylabel() == "b"
    with pytest.raises(ScopError, match="4 panels"):
        gam.plot(ax=ax)


def test_users_text_is_not_mathematics(df):
    name = r"$\notacommand{$ _"
    fit = auction("y ~ .", df.rename(columns={"a": name}))
    axes = [fit.plot(kind) for kind in ("path", "coefficients", "halfnormal", "wealth")]
    for ax in [*axes, fit.refit("gam").plot(), fit.stability(2).plot()]:
        ax.figure.canvas.draw()
    assert row_labels(axes[1]) == ["`" + name.replace("$", r"\$") + "`"]


def test_the_effects_of_missing_values(df):
    df.loc[:39, "a"] = df.loc[30:69, "b"] = np.nan
    df["y"] += 4 * df.a.isna() - 5 * df.b.isna()
    gam = stepwise("y ~ a + b", df).refit("gam")
    assert line(gam.plot("a"), "missing")[1] == pytest.approx([4], abs=1)
    ax = gam.plot("b")
    assert [label.get_text() for label in ax.get_xticklabels()] == [
        "known",
        "(missing)",
    ]
    assert ax.lines[1].get_ydata() == pytest.approx([0, -5], abs=0.7)
