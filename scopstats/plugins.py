"""Finds the classes of a package, so that a new one needs only its own file."""

import importlib
import inspect
import pkgutil
from typing import Any


def classes_in(package: str, base: type) -> list[Any]:
    """The concrete subclasses of `base` that the package's modules define."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
    found: list[Any] = base.__subclasses__()
    for kind in found:  # grows as it goes
        found += kind.__subclasses__()
    return [kind for kind in found if not inspect.isabstract(kind)]
