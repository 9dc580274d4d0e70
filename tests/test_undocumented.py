"""What we assume of other libraries beyond their manuals."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from scopstats.undocumented import (
    Operator,
    parse_formula,
    set_covariance,
    stateful_class,
    stored_blocks,
)


def test_patsy_parses_to_a_tree_with_our_operators_and_places():
    tree = parse_formula("y ~ a ^ log(b)", extra_operators=[Operator("^", 2, 500)])
    power = tree.args[1]
    assert (tree.type, power.type) == ("~", "^")
    assert power.args[1].token.extra == "log(b)"
    assert (power.args[1].origin.start, power.args[1].origin.end) == (8, 14)


def test_a_stateful_transform_gives_its_class():
    class Share:
        def transform(self, x):
            return x

    assert stateful_class(patsy.stateful_transform(Share)) is Share
    assert stateful_class(np.log) is None


@pytest.mark.parametrize("model", [sm.OLS, sm.GLM])
def test_statsmodels_tests_with_the_covariance_that_is_set(model):
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    result = model(y, sm.add_constant(x)).fit(cov_type="HC0", use_t=True)
    set_covariance(result, np.diag([4.0, 9.0]), 5)
    assert_allclose(result.bse, [2, 3])
    assert_allclose(result.pvalues, 2 * stats.t.sf(np.abs(result.params) / [2, 3], 5))


def test_pandas_gives_its_own_arrays_with_their_columns():
    values = np.arange(12, dtype="int8").reshape(4, 3)
    frame = pd.DataFrame(values, copy=False)
    frame.insert(1, "s", pd.arrays.SparseArray([0, 2, 0, 0]))
    (places, block), (place, column) = stored_blocks(frame)
    assert (places.tolist(), place.tolist()) == ([0, 2, 3], [1])
    assert np.shares_memory(block, values) and (block == values.T).all()
    assert column.sp_index.to_int_index().indices.tolist() == [1]
