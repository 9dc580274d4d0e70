"""R-style variable selection with honest p-values."""

from scopstats import multitest, simulate
from scopstats.api.auction import auction
from scopstats.api.experts import Expert
from scopstats.api.scop import scop
from scopstats.api.sliced import cop, siri
from scopstats.api.stepwise import stepwise
from scopstats.datasets import load_dataset
from scopstats.errors import ScopError, ScopWarning
from scopstats.refit.base import Refit
from scopstats.results.selection import Selection

__all__ = [
    "Expert",
    "Refit",
    "ScopError",
    "ScopWarning",
    "Selection",
    "auction",
    "cop",
    "load_dataset",
    "multitest",
    "scop",
    "simulate",
    "siri",
    "stepwise",
]
