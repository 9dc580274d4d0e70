import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(17)


@pytest.fixture
def df(rng):
    """200 rows; a, b and c are standard normal; g has three levels; y = 2a + noise."""
    frame = pd.DataFrame(rng.standard_normal((200, 3)), columns=["a", "b", "c"])
    frame["g"] = rng.choice(["p", "q", "r"], 200)
    frame["y"] = 2 * frame.a + rng.standard_normal(200)
    return frame
