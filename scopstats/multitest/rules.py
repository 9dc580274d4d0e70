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

    def _level(self, alpha: float, n_selected: int) -> float:
        m = max(self.n_tests, 1)
        return {
            "bonferroni": alpha / m,
            "adaptive": min(alpha * (n_selected + 1) / m, 1.0),
            "ric": math.erfc(math.sqrt(math.log(m))),  # P(z² > 2 log m)
            "fixed": alpha,
        }[self.name]
