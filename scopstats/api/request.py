"""A call to a selection function, in a form that can be made again."""

import inspect
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from scopstats.api.options import Options
from scopstats.arrays import Mask


class Namespace(Mapping[str, Any]):
    """The caller's variables. A result keeps only those that were `used`."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self._variables = variables
        self.used: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        self.used[name] = self._variables[name]
        return self.used[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)


def callers_namespace(depth: int = 1) -> Namespace:
    """The variables of the user's code, `depth` of our functions above this one."""
    caller = inspect.currentframe()
    for _ in range(depth + 1):
        caller = caller and caller.f_back
    assert caller
    return Namespace(ChainMap(caller.f_locals, caller.f_globals))


class Request(NamedTuple):
    formula: str
    data: Any
    options: Options
    namespace: Namespace
    start: str | None = None
    open_ended: bool = False  # streams large powers, and may go beyond the formula
    within: Mask | None = None  # a subsample of the rows that would be searched
