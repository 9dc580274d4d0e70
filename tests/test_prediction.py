"""Prediction on new rows, by selections and by refits."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from scopstats import ScopError, ScopWarning, scop, stepwise


@pytest.fixture
def fit(df):
    df["y"] += 2 * (df.g == "q") + df.a * df.b
    df.loc[:5, "b"] = np.nan
    return stepwise("y ~ .**2", df)


@pytest.fixture(params=[None, "ols", "glm", "gam", "index"])
def model(fit, request):
    return fit.refit(request.param) if request.param else fit


def test_rows_keep_their_index_and_need_only_the_variables(df, model):
    new = df.loc[[5, 5, 20], ["g", "b", "a"]].set_axis([5, 5, 2])
    predicted = model.predict(new)
    assert list(predicted.index) == [5, 5, 2]
    assert_allclose(predicted, model.predict(df)[[5, 5, 20]])
    assert model.predict(new[:0]).empty
    if hasattr(model, "aic"):
        bands = model.predict(new, interval="prediction")
        assert list(bands.index) == [5, 5, 2]
        assert ((bands.lower < bands.fit) & (bands.fit < bands.upper)).all()


@pytest.mark.parametrize("column", ["a", "g"])
def test_a_new_gap_is_not_filled(df, model, column):
    new = df[:3].copy()
    new.loc[1, column] = np.nan
    assert list(model.predict(new).isna()) == [False, True, False]


def test_an_unseen_level(df, model):
    new = df[:3].assign(g=["zz", "p", "zz"])
    with pytest.raises(ScopError, match="'g'.* in 2 rows: 'zz'"):
        model.predict(new)
    assert list(model.predict(new, unseen="nan").isna()) == [True, False, True]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda df: df.rename(columns={"a": "A"}), "no column 'a'.*Did you mean 'A'"),
        (lambda df: df.assign(a="high"), "'a' held numbers.*'high'"),
        (lambda df: df.assign(a=np.inf), "'a' is infinite"),
    ],
)
def test_bad_new_data(df, fit, spoil, message):
    with pytest.raises(ScopError, match=message):
        fit.predict(spoil(df))


@pytest.mark.parametrize("term", ["bs(a, df=5)", "cr(a, df=4)", "poly(a, 1)"])
def test_splines_go_on_straight_past_their_range(df, term):
    df["y"] = 2 * df.a
    with pytest.warns(ScopWarning, match=r"Far outside .* of a: 2 rows \(1, 2\)"):
        predicted = stepwise(f"y ~ {term}", df).predict({"a": [0, 9, -9]})
    assert_allclose(predicted, [0, 18, -18], atol=1e-6)


def test_one_record_or_a_list_of_them(df, model):
    expected, rows = model.predict(df[6:9]), df[6:9]
    assert_allclose(model.predict(rows.to_dict("records")), expected)
    assert_allclose(model.predict(list(rows.itertuples())), expected)
    for record in (rows.iloc[0], rows.iloc[0].to_dict()):
        assert_allclose(model.predict(record), expected[:1])
    assert model.predict({"a": 0, "b": None, "g": "p"}).notna().all()


@pytest.mark.parametrize("interval", ["confidence", "prediction"])
def test_a_selection_gives_intervals(df, fit, interval):
    expected = fit.refit("ols").predict(df, interval)
    assert_allclose(fit.predict(df, interval=interval), expected)


@pytest.mark.parametrize("kind", ["ols", "gam", "index"])
def test_a_prediction_interval_follows_the_scatter(rng, kind):
    data = pd.DataFrame({"x": rng.uniform(1, 10, 6000)})
    data["y"] = rng.normal(10 * data.x, data.x**2 / 10)
    band = stepwise("y ~ x", data[:2000]).refit(kind).predict(data[2000:], "prediction")
    covered = data.y[2000:].between(band.lower, band.upper)
    assert (
        covered.groupby(pd.qcut(band.fit, 10, labels=False))
        .mean()
        .between(0.9, 0.995)
        .all()
    )


@pytest.mark.parametrize("kind", [None, "gam", "index"])
@pytest.mark.parametrize("options", [{}, {"nonlinear": True}])
def test_counts_stay_near_their_range(df, rng, kind, options):
    df["y"] = rng.poisson(np.exp(1 + 0.3 * df.a**2 + 0.3 * df.a * df.b))
    formula = "y ~ a + b" if options else "y ~ (a + b)**2"
    df["y"] += rng.poisson(np.exp(1 + df.a))
    fit = scop(formula, df, family="poisson", **options)
    model = fit.refit(kind) if kind else fit
    with pytest.warns(ScopWarning, match=r"range of a.*: 1 row \(far\)"):
        far = model.predict(pd.DataFrame({"a": [0, 12], "b": [0, 12]}, ["near", "far"]))
    assert 0 < far["far"] < 4 * df.y.max()


def test_a_trend_goes_on_beside_a_square_that_is_held(df):
    df["y"] = 10 * df.a + df.b**2
    fit = stepwise("y ~ (a + b)**2", df)
    with pytest.warns(ScopWarning, match=r"held at a limit for 1 row \(1\)"):
        trend, square = fit.predict({"a": [30, 0], "b": [0, 100]})
    assert trend == pytest.approx(300)
    assert square < 3 * np.ptp(df.y)


def test_no_prediction_is_beyond_ten_ranges(df):
    with pytest.warns(ScopWarning, match="held at a limit"):
        ends = stepwise("y ~ a", df).predict({"a": [-1e9, 1e9]})
    assert_allclose(
        ends, [df.y.max() - 10 * np.ptp(df.y), df.y.min() + 10 * np.ptp(df.y)]
    )


def test_a_pickle_predicts_in_a_new_process(df, tmp_path):
    df["never_selected"] = df.c
    fit = stepwise(
        "y ~ . - c", df, keep="bs(b, df=4) + scale(np.exp(a)):C(g, Sum)", alpha=1e-6
    )
    models = [fit, fit.refit("ols"), fit.refit("gam"), fit.refit("index")]
    assert df.c.to_numpy()[:5].tobytes() not in pickle.dumps(models)
    expected = [(str(model), model.predict(df).tolist()) for model in models]
    (tmp_path / "in").write_bytes(pickle.dumps((models, df)))
    script = (
        "import pickle; models, df = pickle.load(open('in', 'rb'));"
        "out = [(str(m), m.predict(df).tolist()) for m in models];"
        "open('out', 'wb').write(pickle.dumps(out))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    found = pickle.loads((tmp_path / "out").read_bytes())
    for (text, values), (our_text, our_values) in zip(found, expected, strict=True):
        assert text == our_text
        assert_allclose(values, our_values)


def test_a_selection_is_immutable(fit):
    with pytest.raises(AttributeError):
        fit.selected = []
    before = str(fit)
    fit.selected.clear()
    for frame in (fit.table, fit.steps, fit.params):
        frame.iloc[0] = frame.iloc[1]
    assert str(fit) == before
    assert isinstance(fit.table, pd.DataFrame) and fit.selected
