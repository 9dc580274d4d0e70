"""R-style variable selection with honest p-values."""

from scopstats import multitest, simulate
from scopstats.api.adjust import adjust
from scopstats.api.adjustment import Adjustment
from scopstats.api.auction import auction
from scopstats.api.comparison import compare
from scopstats.api.explanation import Explanation
from scopstats.api.loaded import LoadedModel, load
from scopstats.api.refit import Refit
from scopstats.api.scop import scop
from scopstats.api.selection import Selection
from scopstats.api.shrunk import ShrunkRefit
from scopstats.api.sliced import cop, siri
from scopstats.api.stability import Stability
from scopstats.api.stepwise import stepwise
from scopstats.api.validation import Validation
from scopstats.datasets import load_dataset
from scopstats.errors import ScopError, ScopWarning
from scopstats.search.auction.experts import Expert
from scopstats.version import __version__

__all__ = [
    "Adjustment",
    "Expert",
    "Explanation",
    "LoadedModel",
    "Refit",
    "ScopError",
    "ScopWarning",
    "Selection",
    "ShrunkRefit",
    "Stability",
    "Validation",
    "__version__",
    "adjust",
    "auction",
    "compare",
    "cop",
    "load",
    "load_dataset",
    "multitest",
    "scop",
    "simulate",
    "siri",
    "stepwise",
]
