"""The caller's variables, as they stood when a formula first named them."""

import inspect
import pickle
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

import cloudpickle


class Captured(dict[str, Any]):
    """The caller's objects by name. It pickles local functions and modules too."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (cloudpickle.dumps(dict(self)),)


def _restored(pickled: bytes) -> Captured:
    return Captured(pickle.loads(pickled))


class Namespace(Mapping[str, Any]):
    """Hands out copies, so that a later change to a variable changes no model.

    A result keeps only those that were `used`.
    """

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self._variables = variables
        self.used: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self.used:
            self.used[name] = _copy(self._variables[name])
        return self.used[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)


def _copy(value: Any) -> Any:
    """A function is copied with the variables that it reads."""
    try:
        return pickle.loads(cloudpickle.dumps(value))
    except Exception:  # it holds a lock or a file, say; prediction checks it instead
        return value


def callers_namespace(depth: int = 1) -> Namespace:
    """The variables of the user's code, `depth` of our functions above this one."""
    caller = inspect.currentframe()
    for _ in range(depth + 1):
        caller = caller and caller.f_back
    assert caller
    return Namespace(ChainMap(caller.f_locals, caller.f_globals))
