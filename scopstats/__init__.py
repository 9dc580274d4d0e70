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
from scopstats.results.comparison import compare
from scopstats.results.explanation import Explanation
from scopstats.results.selection import Selection
from scopstats.results.stability import Stability

__all__ = [
    "Expert",
    "Explanation",
    "Refit",
    "ScopError",
    "ScopWarning",
    "Selection",
    "Stability",
    "auction",
    "compare",
    "cop",
    "load_dataset",
    "multitest",
    "scop",
    "simulate",
    "siri",
    "stepwise",
]
