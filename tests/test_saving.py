"""Saved models: format 1, and what a bad file or a bad save gives."""

import json
import os
import pickle
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from saved_models import FOLDER, FUNCTIONS, MODELS, new_rows, predictions, rows

import scopstats
from scopstats import ScopError, load, stepwise


@cache
def fitted(name, count=400):
    return MODELS[name](rows(count, 0))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("name", MODELS)
def test_a_file_of_format_1_opens_as_it_did(name):
    expected = json.loads((FOLDER / f"{name}.expected.json").read_bytes())
    model = load(FOLDER / f"{name}.json", FUNCTIONS)
    found = predictions(model, name, new_rows())
    assert_allclose(found, expected["predictions"], rtol=1e-11, atol=1e-12)
    assert str(model).split() == " ".join(expected["report"]).split()
    assert model.variables == expected["variables"]


def test_every_model_predicts_the_same_in_a_new_process(tmp_path):
    for name in MODELS:
        fitted(name).save(tmp_path / name)
    script = (
        "import pickle, sys; from saved_models import *; from scopstats import load;"
        "models = {n: load(Path(sys.argv[1], n), FUNCTIONS) for n in MODELS};"
        "found = {n: (predictions(m, n, rows(50, 2)), m.table, m._repr_html_(), "
        "m.variables) for n, m in models.items()};"
        "sys.stdout.buffer.write(pickle.dumps(found))"
    )
    command = [sys.executable, "-c", script, tmp_path]
    output = subprocess.check_output(command, cwd=Path(__file__).parent)
    for name, (values, table, html, variables) in pickle.loads(output).items():
        model = fitted(name)
        expected = predictions(model, name, rows(50, 2))
        assert_allclose(values, expected, rtol=1e-12, atol=1e-12, err_msg=name)
        assert (html, variables) == (model._repr_html_(), model.variables)
        if len(table):
            pd.testing.assert_frame_equal(table, model.table, check_index_type=False)


def test_a_loaded_model_saves_the_same_file(path):
    for name in MODELS:
        load(FOLDER / f"{name}.json", FUNCTIONS).save(path)
        again, first = (
            json.loads(p.read_bytes()) for p in (path, FOLDER / f"{name}.json")
        )
        assert again.pop("written_by") == f"scopstats {scopstats.__version__}"
        assert again == {key: first[key] for key in again}, name


@pytest.mark.parametrize("kind", [None, "gam", "index"])
def test_the_file_has_no_rows_and_does_not_grow(path, kind):
    sizes = []
    for count in (2_000, 20_000):
        data = rows(count, 0)
        fit = stepwise("y ~ 1", data, keep="a + halved(b) + gap + g")
        (fit.refit(kind) if kind else fit).save(path)
        text = path.read_text()
        sizes.append(len(text))
        assert sum(repr(value) in text for value in data.a.tolist()[:2000]) <= 2
    assert sizes[1] < 1.05 * sizes[0]


def halved(values):
    return values / 2


def test_your_own_functions_are_passed_by_name(path):
    fitted("own_functions").save(path)
    with pytest.raises(ScopError, match=r"functions=\{'halved': halved\}"):
        load(path)
    with pytest.raises(ScopError, match="takes a dict"):
        load(path, [halved])


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("a.rank()", "depends on the other rows"),
        ("np.sinc(a)", "may not call np.sinc.*function of your own"),
        ("g.str.replace('p', 'q')", "may not call .str.replace"),
    ],
)
def test_what_cannot_be_saved_is_refused_then(df, path, term, message):
    with pytest.raises(ScopError, match=message):
        stepwise("y ~ 1", df, keep=term).save(path)
    assert not list(path.parent.iterdir())


def test_odd_names_and_levels(df, path):
    df = df.rename(columns={"a": 0, "b": "a`b\n€"})
    df["band"], df["when"] = (
        pd.cut(df.c, 3),
        pd.to_datetime(df.c.round().abs(), unit="D"),
    )
    fit = stepwise("y ~ 1", df, keep=". - c - when + factor(when)")
    fit.save(str(path))
    assert_allclose(load(path).predict(df), fit.predict(df))


def test_a_failed_save_leaves_the_old_file_whole(path, monkeypatch):
    fitted("selection").save(path)
    before = path.read_bytes()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ScopError, match="No space left.*unchanged"):
        fitted("gam").save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
    for bad in (path.parent, path.parent / "none" / "model.json"):
        with pytest.raises(ScopError, match="cannot be saved"):
            fitted("gam").save(bad)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-20], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[" * 10**6, "cut short"),
        (lambda text: "[1]", "no format"),
        (lambda text: text.replace('"format":1', '"format":3'), "format 3.*Upgrade"),
        (lambda text: text.replace('"df":', '"dff":'), "model.predictor lacks 'df'"),
        (lambda text: text.replace("gaussian", "cauchy"), "family must be one of"),
        (lambda text: text.replace('"variable":0', '"variable":77'), "do not agree"),
        (lambda text: text.replace('"power":2', '"power":2000'), "power must be"),
    ],
)
def test_a_bad_file_gets_a_clear_error(path, spoil, message):
    path.write_text(spoil((FOLDER / "selection.json").read_text()))
    with pytest.raises(ScopError, match=message):
        load(path)


def test_a_missing_or_an_absurd_file(path):
    with pytest.raises(ScopError, match="cannot be read"):
        load(path)
    with path.open("wb") as file:
        file.truncate(2**32)
    with pytest.raises(ScopError, match="over 256 MB"):
        load(path)


@pytest.mark.parametrize(
    "source",
    [
        "open({0!r}, 'w')",
        "__import__('pathlib').Path({0!r}).touch()",
        "I(_column0.to_csv({0!r}))",
        "np.save({0!r}, _column0)",
        "_column0.pipe(np.savetxt)",
        "_column0.values.tofile({0!r})",
        "_column0.map(open)",
        "halved.__globals__['__builtins__']['open']({0!r}, 'w')",
        "[open({0!r}, 'w') for _ in _column0]",
        "(lambda: open({0!r}, 'w'))()",
        "I(_column0, f'{{open({0!r}, chr(119))}}')",
        "C(_column0).data.to_csv({0!r})",
        "_column0 + 9 ** 9 ** 9",
        "np.vander(_column0, 1000000000, True)",
    ],
)
def test_no_edit_runs_code(path, source):
    document, mark = (
        json.loads((FOLDER / "own_functions.json").read_bytes()),
        path.parent / "mark",
    )
    values = document["predictor"]["design"]["variables"][0]["variable"]["values"]
    values["source"] = source.format(str(mark))
    for needed in (["halved"], ["halved", "open", "np.save", ".to_csv", "__import__"]):
        values["functions"] = needed
        path.write_text(json.dumps(document))
        with pytest.raises(ScopError):
            load(path, FUNCTIONS)
    assert not mark.exists()


def assert_a_model_or_our_error(path):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model = load(path, FUNCTIONS)
            assert isinstance(model.summary().as_latex() + model._repr_html_(), str)
            assert len(model.predict(new_rows(), "confidence")) == 8
    except ScopError as error:
        assert len(str(error)) > 20


fuzz = settings(max_examples=600, suppress_health_check=list(HealthCheck))
names = st.sampled_from([name for name in MODELS if name not in ("gam", "expressions")])
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.integers(-1, 9)
    | st.floats()
    | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@fuzz
@given(names, st.floats(0, 1), st.integers(0, 9), st.binary(max_size=9))
def test_any_bytes_give_a_model_or_our_error(path, name, share, length, patch):
    contents = (FOLDER / f"{name}.json").read_bytes()
    at = int(share * len(contents))
    path.write_bytes(contents[:at] + patch + contents[at + length :])
    assert_a_model_or_our_error(path)


@fuzz
@given(st.sampled_from(list(MODELS)), st.integers(0, 2**32), json_values)
def test_any_value_in_any_place_gives_a_model_or_our_error(path, name, seed, value):
    rng, document = (
        np.random.default_rng(seed),
        json.loads((FOLDER / f"{name}.json").read_bytes()),
    )
    owner, key = (
        document,
        rng.choice(["predictor", "table", "report"], p=[0.8, 0.1, 0.1]),
    )
    while isinstance(inner := owner[key], dict | list) and inner and rng.random() < 0.9:
        keys = list(inner) if isinstance(inner, dict) else range(len(inner))
        owner, key = inner, keys[rng.integers(len(keys))]
    owner[key] = value
    path.write_text(json.dumps(document))
    assert_a_model_or_our_error(path)
