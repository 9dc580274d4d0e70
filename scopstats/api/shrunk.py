"""The shrunk refit, and the parts into which it can be taken."""

from typing import Any

import numpy as np
import pandas as pd

from scopstats.api.refit import Refit
from scopstats.data.frames import as_new_rows, fetch
from scopstats.models.shrunk.model import ShrunkModel, part_name


class ShrunkRefit(Refit):
    """What ``refit("shrunk")`` returns: a `Refit` that is a sum of readable parts.

    Examples
    --------
    >>> from scopstats import load_dataset, scop
    >>> concrete = load_dataset("concrete")
    >>> model = scop("compressive_strength ~ .", concrete).refit("shrunk")
    >>> sorted(model.importance.index[:2])
    ['age', 'cement']
    >>> parts = model.contributions(concrete.head())
    >>> bool((parts.sum(axis=1) - model.predict(concrete.head())).abs().max() < 1e-9)
    True
    """

    _model: ShrunkModel

    @property
    def importance(self) -> pd.Series:
        """For each variable and pair, largest first: the standard deviation of its
        contribution over the training rows, on the scale of the link."""
        return self._model.table.importance.copy()

    def contributions(self, data: Any, unseen: str = "raise") -> pd.DataFrame:
        """Each row's linear predictor, split among the variables and pairs.

        Parameters
        ----------
        data, unseen
            As for `predict`.

        Returns
        -------
        DataFrame
            The columns add up to the prediction on the scale of the link. The first,
            "(base)", is the same in every row, but for any offset, fixed effects or
            limit. A multinomial model has them all for each class but the first.
        """
        model, predictor = self._model, self._predictor
        frame = fetch(as_new_rows(data), predictor.columns)
        values = predictor.design.encode(frame, unseen)
        parts = {part_name(k): v for k, v in model.parts(values, len(frame)).items()}
        eta = predictor.own_eta(frame, values) + predictor.shift(frame, unseen)
        base = np.atleast_2d(eta) - sum(parts.values())
        names = ["(base)", *model.table.index]
        stack = np.array([base, *(parts[name] for name in names[1:])])
        tables = [
            pd.DataFrame(each.T, frame.index, names) for each in stack.swapaxes(0, 1)
        ]
        if not model.outcome.family.shape:
            return tables[0]
        return pd.concat(tables, axis=1, keys=model.outcome.family.classes[1:])
