"""Checks of option values."""

from collections.abc import Collection
from numbers import Integral, Real
from reprlib import repr as brief
from typing import Any

import numpy as np

from scopstats.errors import ScopError, listed


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not among an option's choices."""
    if not isinstance(value, str) or value not in choices:
        valid = listed(map(repr, choices), 30)
        raise ScopError(f"{option}={brief(value)} is not known. Choose from {valid}.")


def check_level(name: str, value: Any) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not 1e-200 < float(value) <= 1
    ):
        raise ScopError(
            f"{name}={brief(value)} must be a number above 0 and at most 1."
        )


def check_share(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ScopError(
            f"{name}={brief(value)} must be a share between 0 and 1, like 0.3."
        )


def check_seed(value: Any) -> None:
    if not isinstance(value, np.random.Generator):
        check_count("seed", value, least=0, or_else=" or a NumPy Generator")


def check_progress(value: Any) -> None:
    if value != "auto" and not isinstance(value, bool):
        raise ScopError(f"progress={brief(value)} must be True, False or 'auto'.")


def check_count(name: str, value: Any, least: int, or_else: str = "") -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ScopError(
            f"{name}={brief(value)} must be a whole number from {least} up{or_else}."
        )


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ScopError(f"{name}={brief(value)} must be True or False.")


def refuse_idle(reason: str, **is_set: bool) -> None:
    """Refuse the first option that is set where it could have no effect."""
    for name, value in is_set.items():
        if value:
            raise ScopError(f"{name}= does not apply {reason}. Remove it.")
