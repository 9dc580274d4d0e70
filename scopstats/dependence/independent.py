"""Independent rows."""

import numpy as np

from scopstats.arrays import Floats, Mask
from scopstats.dependence.dependence import Dependence
from scopstats.tolerances import LEAST_ROOM


class Independent(Dependence):
    is_independent = True

    def subset(self, rows: Mask | slice) -> "Independent":
        return self

    def covariance(self, influence: Floats, leverage: Floats, df_loss: float) -> Floats:
        """HC3."""
        left_out = influence * inflation(leverage)
        return left_out @ left_out.T

    def facts(self) -> list[tuple[str, str]]:
        return []


def inflation(leverage: Floats) -> Floats:
    """From a residual to its leave-one-out form. A row that is fitted exactly says
    nothing of its variance, and gets 0."""
    room = 1 - leverage
    return np.divide(1, room, np.zeros_like(room), where=room > LEAST_ROOM)
