"""Many tests at once: Bonferroni, step-down testing and alpha-investing."""

from scopstats.multitest.investing import AlphaInvestor, Standing, alpha_investing
from scopstats.multitest.procedures import bonferroni, step_down
from scopstats.multitest.rates import error_rates

__all__ = [
    "AlphaInvestor",
    "Standing",
    "alpha_investing",
    "bonferroni",
    "error_rates",
    "step_down",
]
