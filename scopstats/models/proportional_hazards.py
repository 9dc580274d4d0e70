"""Whether the effect of each term of a Cox model changes with time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from scopstats.arrays import Floats, Ints
from scopstats.families.cox import PartialLikelihood
from scopstats.fitting.span import unit
from scopstats.inference.tails import log_chi2_tail, p_value


def time_trends(
    likelihood: PartialLikelihood, columns: Floats, terms: Mapping[str, Ints]
) -> dict[str, float]:
    """The p-values of Grambsch and Therneau's score test: of each term's columns times
    the rank of the time. `terms` gives their places among the `columns`."""
    sets, columns = likelihood.sets, unit(columns - columns.mean(axis=1, keepdims=True))
    ranks = pd.Series(sets.stop).rank(pct=True).to_numpy()
    ranks = ranks - ranks[sets.is_event].mean()
    trend, means = sets.of_events(ranks), likelihood.means(columns)

    def information(factors: Floats) -> Floats:
        within = columns * likelihood.expected(factors) @ columns.T
        return within - means * (likelihood.event_weights * factors) @ means.T

    plain, cross, own = (information(trend**power) for power in range(3))
    scores = columns @ (likelihood.events * ranks - likelihood.expected(trend))
    left = own - cross @ np.linalg.pinv(plain, hermitian=True) @ cross
    p_values = {}
    for label, places in terms.items():
        inverse = np.linalg.pinv(left[np.ix_(places, places)], 1e-9, hermitian=True)
        statistic = scores[places] @ inverse @ scores[places]
        p_values[label] = float(p_value(log_chi2_tail(statistic, len(places))))
    return p_values
