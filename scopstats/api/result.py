"""What a selection, a refit and a loaded model have in common."""

import os
from collections.abc import Hashable

import pandas as pd

from scopstats.formula.atoms import columns_of
from scopstats.models.predictor import Predictor
from scopstats.report.render.summary import Summarised
from scopstats.saving.file import write_model


class Result(Summarised):
    @property
    def _predictor(self) -> Predictor:
        raise NotImplementedError

    @property
    def table(self) -> pd.DataFrame:
        raise NotImplementedError

    @property
    def variables(self) -> list[Hashable]:
        """The data columns that the model's terms use."""
        return columns_of(
            each.atom for each in self._predictor.design.variables.values()
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one JSON file, which `scopstats.load` opens.

        The file has no training rows. It is written whole, or not at all.

        Parameters
        ----------
        path : str or path
            Any file that is there is replaced.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from scopstats import load, load_dataset, stepwise
        >>> fit = stepwise("y ~ x1 + x2", load_dataset("cement"), rule="bic")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fit.save(pathlib.Path(folder, "cement.json"))
        ...     load(pathlib.Path(folder, "cement.json")).variables
        ['x2', 'x1']
        """
        write_model(path, self._predictor, self.table, self.summary())
