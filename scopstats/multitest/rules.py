"""The level at which each rule lets a term enter or stay."""

import math
from dataclasses import dataclass

THRESHOLD_RULES = ("bonferroni", "adaptive", "ric", "fixed")


@dataclass(frozen=True)
class Rule:
    name: str
    alpha: float
    alpha_drop: float
    n_tests: int

    def entry_level(self, n_selected: int) -> float:
        return self._level(self.alpha, n_selected)

    def stay_level(self, n_selected: int) -> float:
        """For one of `n_selected` terms, tested as if it were entering last."""
        return self._level(self.alpha_drop, n_selected - 1)

    def description(self, level: float) -> str:
        return {
            "bonferroni": f"Bonferroni at {level:g}",
            "adaptive": f"adaptive at {level:g}",
            "ric": "risk inflation criterion",
            "fixed": f"a fixed level of {level:g}",
        }[self.name]

    def _level(self, alpha: float, n_selected: int) -> float:
        m = max(self.n_tests, 1)
        return {
            "bonferroni": alpha / m,
            "adaptive": min(alpha * (n_selected + 1) / m, 1.0),
            "ric": math.erfc(math.sqrt(math.log(m))),  # P(z² > 2 log m)
            "fixed": alpha,
        }[self.name]


def chance_note(level: float, n_tests: int) -> str:
    expected = level * n_tests
    about = f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"
    return (
        f"This rule does not control false selections: of {n_tests:,} candidates, "
        f"expect about {about} to pass by chance alone, and more as the fit grows."
    )


def familywise(level: float, n_tests: float) -> float:
    """Šidák's conversion of a level for one test to a level for the best of many."""
    return 1.0 if level >= 1 else -math.expm1(n_tests * math.log1p(-level))


def per_test(p: float, n_tests: float) -> float:
    """The inverse of `familywise`."""
    return 1.0 if p >= 1 else -math.expm1(math.log1p(-p) / n_tests)
