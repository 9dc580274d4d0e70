"""A model that was saved, and has been read again."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from scopstats.api.result import Result
from scopstats.errors import ScopError
from scopstats.models.predictor import Predictor
from scopstats.report.render.summary import Summary
from scopstats.saving.file import read_model


class LoadedModel(Result):
    """What `load` returns. It prints as the report of the model that was saved."""

    def __init__(
        self, predictor: Predictor, table: pd.DataFrame, report: Summary
    ) -> None:
        self._loaded, self._table, self._report = predictor, table, report

    @property
    def _predictor(self) -> Predictor:
        return self._loaded

    @property
    def table(self) -> pd.DataFrame:
        """The table of the model that was saved."""
        return self._table.copy()

    def summary(self) -> Summary:
        """The report, with `as_text`, `as_html` and `as_latex`."""
        return self._report

    def predict(
        self,
        data: Any,
        interval: str | None = None,
        *,
        unseen: str = "raise",
        times: Any = None,
        unlog: bool = False,
    ) -> pd.Series | pd.DataFrame:
        """Predict as the model that was saved would; see `Refit.predict`."""
        try:
            return self._loaded.predict(data, interval, unseen, times, unlog)
        except ScopError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ScopError(
                f"The loaded model cannot predict these rows ({error!r}). If its file "
                "was edited, save the model again."
            ) from error


def load(
    path: str | os.PathLike[str], functions: Mapping[str, Any] | None = None
) -> LoadedModel:
    """Open a model that `save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
    functions : dict, optional
        Any functions of your own that the model's terms call, by their names in the
        formula.

    Returns
    -------
    LoadedModel
        With `predict`, `table`, `variables` and the printed report.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from scopstats import load_dataset, stepwise
    >>> def tenths(x):
    ...     return x / 10
    >>> fit = stepwise("y ~ tenths(x1) + x2", load_dataset("cement"), rule="bic")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(pathlib.Path(folder, "cement.json"))
    ...     model = load(pathlib.Path(folder, "cement.json"), {"tenths": tenths})
    >>> model.predict({"x1": 7, "x2": 26}).round(1).tolist()
    [80.1]
    """
    if not isinstance(functions, Mapping | None):
        raise ScopError("functions= takes a dict, by name: {'half': half}.")
    return LoadedModel(*read_model(path, functions or {}))
