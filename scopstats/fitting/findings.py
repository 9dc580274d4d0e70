"""What one run of a search has found out about the data, for the next to heed."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from scopstats.arrays import Ints
from scopstats.dependence.dependence import Dependence


class Findings(NamedTuple):
    """Rows are positions in the user's data, by the name of a column."""

    wild_cells: Mapping[Hashable, Ints] = {}
    gaps: Mapping[Hashable, Ints] = {}  # that are better dropped than filled
    keeps_responses: bool = False  # as those that looked wild are real
    dependence: Dependence | None = None  # of the rows that are then left
