"""A progress bar that stays out of the way of quick runs."""

import sys
import time
from typing import Any

_PATIENCE = 1.5  # seconds


class Progress:
    """`show` is True, False, or "auto" for slow runs that someone is watching."""

    def __init__(
        self,
        show: bool | str = False,
        title: str = "Searching",
        total: int | None = None,
    ) -> None:
        self._title, self._total = title, total
        watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        self._enabled = show is True or (show == "auto" and watched)
        self._due = time.monotonic() + (0 if show is True else _PATIENCE)
        self._bar: Any = None

    def update(self, steps: int, remark: str = "") -> None:
        if not self._enabled or time.monotonic() < self._due:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(desc=self._title, total=self._total, unit="", leave=False)
        self._bar.set_postfix_str(remark, refresh=False)
        self._bar.update(steps - self._bar.n)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
