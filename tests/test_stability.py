"""Selection on subsamples."""

import numpy as np
import pytest
from pandas.testing import assert_series_equal

from scopstats import Expert, ScopError, auction, simulate, stepwise


def test_twins_share_what_a_lone_effect_keeps(df, rng):
    df["y"] += df.b
    df["b"], df["twin"] = (df.b + rng.normal(0, 0.05, 200) for _ in range(2))
    fit = stepwise("y ~ .", df)
    found = fit.stability(60)
    assert found.terms["a"] == found.variables["a"] == 1
    assert found.terms[["b", "twin"]].sum() == pytest.approx(1, abs=0.05)
    assert found.terms[["b", "twin"]].min() > 0.05
    assert "60 subsamples, each of 50% of the rows" in str(found)
    assert_series_equal(fit.stability(60).terms, found.terms)
    assert not fit.stability(60, seed=1).terms.equals(found.terms)


def test_noise_is_not_inflated():
    fit = stepwise("y ~ .**2", simulate.stock_market(200).data)
    assert fit.stability(40).terms.sum() < 0.2


def test_subsamples_have_distinct_rows_in_whole_clusters_and_none_held_out(df):
    seen = []

    def spy(model):
        seen.append(model.data)
        yield None

    df["site"] = np.arange(200) // 4
    fit = auction("y ~ a", df, experts=Expert(spy), cluster="site", holdout=0.2)
    fit.stability(5, share=0.75)
    searched, _, *parts = seen  # the search is repeated first, as a check
    assert len(parts) == 5
    for part in parts:
        assert part.index.is_unique and part.index.isin(searched.index).all()
        assert list(part.site.value_counts()) == [4] * 30


def test_a_block_made_for_all_the_rows(df):
    expert = Expert(lambda model: [(["signal"], df[["a"]].to_numpy())])
    assert auction("y ~ b", df, experts=expert).stability(5).terms["signal"] == 1


def test_progress_and_refusals(df, capsys):
    fit = stepwise("y ~ .", df)
    fit.stability(2)
    assert capsys.readouterr().err == ""
    fit.stability(2, progress=True)
    assert "Subsamples" in capsys.readouterr().err
    for options in ({"runs": 0}, {"share": 1}, {"share": 0.01}):
        with pytest.raises(ScopError, match=f"{[*options][0]}="):
            fit.stability(**options)
