"""The estimators for scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from scopstats import ScopError, scop
from scopstats.sklearn import ScopClassifier, ScopRegressor, ScopSelector


@parametrize_with_checks([ScopSelector(), ScopRegressor(), ScopClassifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_frames_and_arrays_give_what_scop_gives(df):
    df["y"] += df.a * df.b
    expected = scop("y ~ (a + b + c)**2", df).predict(df)
    x = df[["a", "b", "c"]]
    for data in (
        x,
        x.to_numpy(),
        x.set_axis([7, 8, 9], axis=1),
        x.rename(columns={"a": "y"}),
    ):
        assert_allclose(ScopRegressor(".**2").fit(data, df.y).predict(data), expected)


def test_the_selector_in_a_pipeline(df):
    x, y = df.drop(columns="y"), df.y + 2 * (df.g == "q")
    selector = ScopSelector().set_output(transform="pandas")
    assert selector.fit_transform(x, y).equals(x[["a", "g"]])
    assert list(selector.get_feature_names_out()) == ["a", "g"]
    pipeline = make_pipeline(ScopSelector(), LinearRegression())
    pipeline.fit(x[["c", "a"]].to_numpy(), df.y)
    assert list(pipeline[:-1].get_feature_names_out()) == ["x1"]
    assert pipeline[-1].coef_ == pytest.approx([2], abs=0.2)


def test_a_grid_search_finds_the_products(df):
    x, y = df.drop(columns="y"), np.where(df.y + 4 * df.b * df.c > 0, "up", "down")
    grid = {"formula": [".", ".**2"], "method": ["scop", "stepwise"]}
    search = GridSearchCV(ScopClassifier(), grid, cv=3, error_score="raise").fit(x, y)
    assert search.best_params_["formula"] == ".**2"
    assert "b:c" in search.best_estimator_.selection_.selected
    assert set(search.predict(x)) == {"up", "down"}


def test_rows_that_cannot_be_predicted(df):
    x, new = df[["a", "g"]], df[["a", "g"]][:2].assign(g=["p", "new"])
    model = ScopRegressor(options={"keep": "g"}, refit="gam").fit(x, df.y)
    with pytest.raises(ScopError, match="1 row cannot be predicted"):
        model.predict(new)
    assert model.set_params(unseen="mean").predict(new)[1] == pytest.approx(df.y.mean())
    with pytest.raises(ScopError, match="right side alone"):
        ScopRegressor("y ~ .").fit(x, df.y)
