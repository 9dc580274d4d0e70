"""What keeps large problems fast changes no answer."""

from pandas.testing import assert_frame_equal

from scopstats import simulate, stepwise
from scopstats.fitting import screen


def test_the_rough_screen_of_a_large_glm_finds_the_same_steps(monkeypatch):
    loans = simulate.bankruptcy(120_000, p=12, rate=0.01)
    assert len(loans.data) > screen.FROM_ROWS
    rough = stepwise("y ~ .**2", loans.data)
    monkeypatch.setattr(screen, "FROM_ROWS", 10**9)
    assert_frame_equal(rough.steps, stepwise("y ~ .**2", loans.data).steps, rtol=1e-6)
    assert set(loans.terms) <= set(rough.terms)
