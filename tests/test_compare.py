"""The closing table."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.metrics import log_loss, roc_auc_score

from scopstats import ScopError, compare, stepwise


def test_against_statsmodels_and_pygam(df):
    df["y"] += np.sin(2 * df.a)
    train, test = df[:150], df[150:]
    fit = stepwise("y ~ .", train)
    gam, ols = fit.refit("gam"), smf.ols(fit.formula, train).fit()
    table = compare({"fit": fit, "glm": fit.refit("glm"), "gam": gam}, test)
    assert "note" not in table
    assert list(table.aic[:2]) == pytest.approx([ols.aic] * 2)
    assert table.mse["fit"] == pytest.approx(ols.ssr / 150)
    errors = test.y - ols.predict(test)
    assert table.test_mse["fit"] == pytest.approx((errors**2).mean())
    assert table.df["gam"] == pytest.approx(gam.result.statistics_["edof"], rel=1e-3)
    errors = train.y - gam.predict(train)
    likelihood = stats.norm.logpdf(errors, scale=np.sqrt((errors**2).mean())).sum()
    assert table.aic["gam"] == pytest.approx(2 * table.df["gam"] - 2 * likelihood)
    assert table.aic.idxmin() == "gam"


def test_a_binary_response_against_scikit_learn(df, rng):
    df["y"], df["w"] = np.where(df.y > 0, "yes", "no"), rng.uniform(1, 2, 200)
    df["a"] = df.a.round()  # ties
    train, test = df[:120], df[120:]
    fit = stepwise("y ~ .", train, weights="w")
    table = compare({"logit": fit, "linear": fit.refit("ols")}, test)
    given = (test.y == "yes", fit.predict(test))
    for name, score in (("test_auc", roc_auc_score), ("test_log_loss", log_loss)):
        assert table[name]["logit"] == pytest.approx(
            score(*given, sample_weight=test.w)
        )
    assert np.isnan(table.aic["linear"]) and "another family" in table.note["linear"]


def test_an_aic_on_another_scale_is_blank_with_the_reason(df):
    df["y"] += 20
    table = compare(
        {
            "all": stepwise("y ~ a", df),
            "reversed": stepwise("y ~ a", df[::-1]),
            "fewer": stepwise("y ~ a", df[:100]),
            "log": stepwise("log(y) ~ a", df),
            "weighted": stepwise("y ~ a", df.assign(w=df.b**2), weights="w"),
        }
    )
    assert list(table.aic.isna()) == [False, False, True, True, True]
    for name, reason in (
        ("fewer", "rows"),
        ("log", "response"),
        ("weighted", "weights"),
    ):
        assert reason in table.note[name]


def test_models_are_scored_on_the_same_test_rows(df):
    models = {"a": stepwise("y ~ a", df), "none": stepwise("y ~ b", df)}
    test = df[:30].assign(a=df.a[5:30], y=df.y[:28])
    table = compare(models, test)
    assert list(table.test_mse) == pytest.approx(
        list(compare(models, df[5:28]).test_mse)
    )
    assert table.note.str.contains("5 test rows left out").all()


def test_refusals(df):
    fit = stepwise("y ~ a", df)
    with pytest.raises(ScopError, match="dict of models"):
        compare([fit])
    with pytest.raises(ScopError, match="'ols' is RegressionResultsWrapper"):
        compare({"ols": fit.refit("ols").result})
    with pytest.raises(ScopError, match="no column 'y'"):
        compare({"fit": fit}, df[["a"]])


def test_test_rows_are_coded_as_the_training_rows_were(df):
    test = df[df.a > 1]
    fit = stepwise("scale(y) ~ a", df)
    errors = (test.y - df.y.mean()) / df.y.std(ddof=0) - fit.predict(test)
    assert compare({"m": fit}, test).test_mse["m"] == pytest.approx((errors**2).mean())
    df["y"] = np.where(df.y > 0, "yes", "no")
    fit, few = stepwise("y ~ a", df, event="no"), df[df.y == "yes"][:2]
    table = compare({"m": fit}, few)
    assert table.test_mse["m"] == pytest.approx((fit.predict(few) ** 2).mean())
    assert np.isnan(table.test_auc["m"])


def test_test_rows_are_weighted_alike_for_all_models(df):
    df["w"] = df.b**2
    models = {"plain": stepwise("y ~ a", df), "w": stepwise("y ~ a", df, weights="w")}
    expected = [((df.y - m.predict(df)) ** 2).mean() for m in models.values()]
    assert list(compare(models, df).test_mse) == pytest.approx(expected)
