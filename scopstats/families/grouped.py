"""Successes out of trials, which may vary more than a binomial count does."""

from typing import Any

from scipy import special

from scopstats.arrays import Floats
from scopstats.families.binomial import Binomial


class GroupedBinomial(Binomial):
    """The response is the share of successes, and the weights are the trials."""

    name = "grouped binomial"
    pygam_model = ""
    estimates_dispersion = weights_are_trials = True
    models_events = takes_classes = False

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        entropy = special.entr(y) + special.entr(1 - y)
        return super().deviance(y, eta, weights) - 2 * float(weights @ entropy)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        trials, won, lost = (special.gammaln(1 + weights * p) for p in (1, y, 1 - y))
        ways = float((trials - won - lost).sum())
        return ways - super().deviance(y, eta, weights) / 2

    def effective_rows(self, y: Floats) -> float:
        return min(len(y), 4 * (y > 0).sum(), 4 * (y < 1).sum())

    def for_statsmodels(self, families: Any) -> Any:
        return families.Binomial()
