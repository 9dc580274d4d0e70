"""A Dask frame gives what the same rows give in memory."""

import os
import pickle
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

from scopstats import Expert, ScopError, auction, scop, stepwise
from scopstats.data.remote import RemoteFrame
from scopstats.search.path import Path


@pytest.fixture(scope="module")
def data():
    """Sorted by g, so most partitions lack most levels; the gaps come in runs."""
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.standard_normal((1200, 8)), columns=list("abcdefhk"))
    data["g"] = np.sort(rng.choice(list("pqrs"), 1200, p=[0.5, 0.3, 0.15, 0.05]))
    data["w"], data["site"] = rng.uniform(1, 2, 1200), np.arange(1200) % 60
    data["y"] = rng.normal(data.a + data.b * data.c + 2 * (data.g == "s"))
    data.loc[:349, "d"] = data.loc[1190:, "g"] = np.nan
    data["y"] += data.d.isna()
    data.loc[600:604, "y"] = np.nan
    return data


@pytest.fixture(scope="module")
def remote(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    for i, rows in enumerate(np.split(np.arange(1200), [300, 340, 340, 900])):
        data.iloc[rows].to_parquet(folder / f"part.{i}.parquet", index=True)
    return dd.read_parquet(folder)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def tasks_done(client):
    counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    return pd.Series(counts).sort_index()


def assert_same(found, expected):
    assert found.terms == expected.terms != []
    assert_frame_equal(found.table, expected.table, rtol=1e-7)
    assert_frame_equal(found.steps, expected.steps, rtol=1e-6)
    assert_frame_equal(found.skipped, expected.skipped)


FORMULA = "y ~ (. - w - site)**2"


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (FORMULA, {}),
        (FORMULA, {"missing": "drop", "hierarchy": "none"}),
        ("y ~ .", {"weights": "w", "cluster": "site", "keep": "e"}),
        ("I(y > 1) ~ a + b * c + bs(d, df=4) + log(w) + g", {}),
        ("y ~ a + b * c + g", {"rule": "bic", "direction": "backward"}),
    ],
)
def test_threads(data, remote, formula, options):
    found, expected = (stepwise(formula, each, **options) for each in (remote, data))
    assert_same(found, expected)
    assert str(pickle.loads(pickle.dumps(found))) == str(expected)


@pytest.mark.parametrize("select", [scop, stepwise, auction])
def test_two_worker_processes(client, data, remote, select):
    expected, before = select(FORMULA, data), tasks_done(client)
    with client.as_current():
        found = select(FORMULA, remote)
        predicted = found.predict(remote)
    assert (tasks_done(client) > before).all()
    assert {"a", "b:c", "g", "is_missing(d)"} <= set(found.terms)
    assert found.terms == expected.terms
    assert_frame_equal(found.table, expected.table, rtol=1e-7)
    assert_allclose(predicted, expected.predict(data))


def test_a_worker_is_killed_mid_search(client, data, remote, monkeypatch):
    expected, add, killed = stepwise(FORMULA, data), Path.add, []

    def add_and_kill(path, verdict):
        if len(path.steps) == 1:
            killed.append(min(client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        return add(path, verdict)

    monkeypatch.setattr(Path, "add", add_and_kill)
    with client.as_current():
        assert_same(stepwise(FORMULA, remote), expected)
    assert len(killed) == 1 and killed[0] not in client.run(os.getpid).values()


def test_wide_data_stays_on_the_workers(rng, monkeypatch):
    data = pd.DataFrame(rng.standard_normal((500, 60))).add_prefix("x")
    data["y"] = rng.normal(data.x3 + data.x4 * data.x5)
    fetched, fetch = set(), RemoteFrame.fetch
    monkeypatch.setattr(
        RemoteFrame,
        "fetch",
        lambda self, names: fetched.update(names) or fetch(self, names),
    )
    assert "x4:x5" in stepwise("y ~ .**2", dd.from_pandas(data, 3)).selected
    assert "y" in fetched and len(fetched) < 10


def test_refits_and_prediction(data, remote):
    fit = stepwise("y ~ a + g", data)
    assert_series_equal(fit.refit("ols", remote).params, fit.params)
    assert_series_equal(fit.predict(remote), fit.predict(data))


@pytest.mark.parametrize("kind", [float, "category"])
def test_rows_that_change_order_are_refused(data, kind):
    frame = dd.from_pandas((data[["a", "y"]] > 0).astype(int).astype(kind), 3)
    unstable = frame.map_partitions(
        lambda part: part.sample(frac=1).reset_index(drop=True), meta=frame.head(0)
    )
    with pytest.raises(ScopError, match="change order.*persist"):
        stepwise("y ~ a", unstable)
    assert stepwise("y ~ a", unstable.persist()).selected == ["a"]


def test_refusals(remote):
    with pytest.raises(ScopError, match="needs the data in memory"):
        scop("y ~ a", remote, nonlinear=True)
    with pytest.raises(ScopError, match="needs the data in memory"):
        auction("y ~ a", remote, experts=Expert.principal_components())
    with pytest.raises(ScopError, match="depends on the other rows"):
        stepwise("y ~ a.cumsum()", remote)


def test_unknown_categories_keep_the_event_and_a_declared_order(df, tmp_path):
    df["y"] = np.where(df.y > 0, "yes", "no")
    df = df.sort_values("y", ascending=False, ignore_index=True)
    remote = dd.from_pandas(df, npartitions=4).astype({"y": "category"})
    assert_allclose(stepwise("y ~ a", remote).params, stepwise("y ~ a", df).params)
    df["y"] = pd.Categorical(df.y, ["yes", "no"])
    dd.from_pandas(df, npartitions=4).to_parquet(tmp_path)
    stored = dd.read_parquet(tmp_path)
    assert_allclose(stepwise("y ~ a", stored).params, stepwise("y ~ a", df).params)


def test_a_summary_is_of_all_the_partitions(df):
    formula, remote = "y ~ I(a / a.max())", dd.from_pandas(df, npartitions=4)
    assert_allclose(stepwise(formula, remote).params, stepwise(formula, df).params)
