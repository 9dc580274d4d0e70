"""R-style variable selection with honest p-values."""

from scopstats import simulate
from scopstats.api.scop import scop
from scopstats.api.stepwise import stepwise
from scopstats.datasets import load_dataset
from scopstats.errors import ScopError, ScopWarning
from scopstats.refit.base import Refit
from scopstats.results.selection import Selection

__all__ = [
    "Refit",
    "ScopError",
    "ScopWarning",
    "Selection",
    "load_dataset",
    "scop",
    "simulate",
    "stepwise",
]
