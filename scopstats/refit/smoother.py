"""A pygam model with named terms, each with its own smoothing.

pygam's grid search shares one value among all terms and refits for each. We choose
the values on the cross-products of its bases, and hand pygam the result.
"""

import contextlib
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.errors import ScopError, ScopWarning
from scopstats.inference.tails import log_chi2_tail, log_f_tail, p_value
from scopstats.model.outcome import Outcome
from scopstats.refit.penalised import PenalisedFit, Penalty

_MODELS = {"gaussian": "LinearGAM", "binomial": "LogisticGAM", "poisson": "PoissonGAM"}


class Piece(NamedTuple):
    """One row of a GAM's table, and the pygam terms behind it."""

    name: str
    terms: Sequence[Any]
    is_smooth: bool = False  # if so, there is one term


class Smoother:
    """`features` is n × p. A `ridge` keeps the estimates finite under separation."""

    def __init__(
        self, pieces: Sequence[Piece], features: Floats, outcome: Outcome, ridge: float
    ) -> None:
        import pygam

        if outcome.is_logistic and outcome.offset.any():
            raise ScopError(
                "pygam has no offset for a binary response. Use refit('glm')."
            )
        self._pieces, self._outcome = pieces, outcome
        terms = [term.compile(features) for piece in pieces for term in piece.terms]
        bases = [term.build_columns(features).toarray() for term in terms]
        x = np.hstack([*bases, np.ones((len(features), 1))])
        sizes = [sum(term.n_coefs for term in piece.terms) for piece in pieces]
        self._edges = np.cumsum([0, *sizes])
        smooth = [i for i, piece in enumerate(pieces) if piece.is_smooth]
        penalties = [
            Penalty(
                slice(*self._edges[i : i + 2]),
                pieces[i].terms[0].build_penalties().toarray(),
            )
            for i in smooth
        ]
        self._fit = PenalisedFit(x, penalties, outcome, ridge)
        self._smoothing = np.full(len(pieces), np.nan)
        self._smoothing[smooth] = self._fit.smoothing
        for piece, weight in zip(pieces, self._smoothing, strict=True):
            for term in piece.terms:
                _set_penalty(term, weight if piece.is_smooth else None, ridge)
        model = getattr(pygam, _MODELS[outcome.family.name])
        self.gam = model(pygam.terms.TermList(*terms) if terms else None)
        self._fit_pygam(features)
        self.eta, self.edf = x @ self.gam.coef_ + outcome.offset, self._fit.edf

    def _fit_pygam(self, features: Floats) -> None:
        outcome, level = self._outcome, self._fit.level
        y, options = outcome.y, {"weights": outcome.weights}
        self.gam.coef_ = self._fit.beta.copy()  # pygam starts from here
        if outcome.is_linear:  # its ridge would shrink a response far from 0
            y = y - outcome.offset - level
        else:
            self.gam.coef_[-1] += level
        if outcome.family.name == "poisson":
            options["exposure"] = np.exp(outcome.offset)
        with (
            contextlib.redirect_stdout(io.StringIO()) as said,
            np.errstate(all="ignore"),
        ):
            self.gam.fit(features, y, **options)
        if outcome.is_linear:
            self.gam.coef_[-1] += level
        elif "did not converge" in said.getvalue():
            message = "pygam did not converge. Prefer refit('glm')."
            warnings.warn(message, ScopWarning, stacklevel=2)

    def predict(self, features: Floats) -> Floats:
        return self._on_known_rows(features, lambda x: x @ self.gam.coef_)

    def prediction_sd(self, features: Floats) -> Floats:
        return self._on_known_rows(features, lambda x: self._sd(x.toarray()))

    def _sd(self, x: Floats) -> Floats:
        return np.sqrt(np.maximum((x @ self._fit.covariance * x).sum(axis=1), 0))

    def contrast(self, features: Floats, others: Floats) -> tuple[Floats, Floats]:
        """The predictor less its mean over `others`, and the standard error."""
        x, reference = map(self.gam.terms.build_columns, (features, others))
        x = x.toarray() - np.asarray(reference.mean(axis=0))
        return x @ self.gam.coef_, self._sd(x)

    def _on_known_rows(
        self, features: Floats, compute: Callable[[Any], Floats]
    ) -> Floats:
        known, result = ~np.isnan(features).any(axis=1), np.full(len(features), np.nan)
        if known.any():
            result[known] = compute(self.gam.terms.build_columns(features[known]))
        return result

    def table(self) -> pd.DataFrame:
        """What each piece adds to those before it, as in R's `anova`.

        A tensor overlaps the smooths of its margins, so a test "given all the others"
        would make those look idle.
        """
        totals = [self._fit.explained(count) for count in self._edges]
        edf, gain = np.maximum(np.diff(totals, axis=0), 0).T
        df = np.maximum(edf, 1)
        statistic = gain / df / self._fit.dispersion
        if self._outcome.is_logistic:
            log_p = log_chi2_tail(statistic * df, df)
        else:
            log_p = log_f_tail(statistic, df, max(len(self.eta) - self.edf, 1))
        columns = {
            "n_coefs": np.diff(self._edges),
            "edf": edf,
            "smoothing": self._smoothing,
            "statistic": statistic,
            "p_value": p_value(log_p),
        }
        return pd.DataFrame(columns, index=[piece.name for piece in self._pieces])


def _set_penalty(term: Any, smoothing: float | None, ridge: float) -> None:
    margins = term._terms if term.istensor else [term]
    for margin in margins:  # a tensor sums the penalties of its margins
        margin.lam = [smoothing or 0.0, ridge / len(margins)]
        margin.penalties = [margin.penalties[0], "l2"]
