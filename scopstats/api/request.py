"""A call to a selection function, in a form that can be made again."""

from typing import Any, NamedTuple

from scopstats.api.options import Options
from scopstats.arrays import Mask
from scopstats.formula.namespace import Namespace


class Request(NamedTuple):
    formula: str
    data: Any
    options: Options
    namespace: Namespace
    start: str | None = None
    open_ended: bool = False  # streams large powers, and may go beyond the formula
    within: Mask | None = None  # a subsample of the rows that would be searched
    as_r_step: bool = False  # takes the formula's terms, and no others
