"""A pygam model whose smoothing is chosen from the data, term by term.

pygam's own grid search shares one value among all terms and refits for each. We
maximise the restricted likelihood by Fellner and Schall's fixed-point update on the
cross-products, and hand pygam the result.
"""

import contextlib
import io
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.errors import ScopError, ScopWarning
from scopstats.inference.tails import log_chi2_tail, log_f_tail, p_value
from scopstats.model.outcome import Outcome

_RIDGE = float(np.sqrt(np.finfo(float).eps))  # pygam adds this to every penalty
_LEAST, _MOST = 1e-4, 1e5  # beyond these pygam's Cholesky factor of the penalty fails


class Piece(NamedTuple):
    """One row of a GAM's table, and the pygam terms behind it."""

    name: str
    terms: Sequence[Any]
    is_smooth: bool = False


class Smoother:
    def __init__(
        self, pieces: Sequence[Piece], features: Floats, outcome: Outcome, ridge: float
    ) -> None:
        """`features` is n × p. `ridge` keeps the estimates finite under separation."""
        import pygam

        if outcome.is_logistic and outcome.offset.any():
            raise ScopError(
                "pygam has no offset for a binary response. Use refit('glm')."
            )
        self._pieces, self._outcome = pieces, outcome
        terms = [term for piece in pieces for term in piece.terms]
        for term in terms:
            term.compile(features)
        blocks = [
            [term.build_columns(features).toarray() for term in p.terms] for p in pieces
        ]
        self._x = np.hstack(
            [*(b for each in blocks for b in each), np.ones((len(features), 1))]
        )
        sizes = [sum(term.n_coefs for term in piece.terms) for piece in pieces]
        ends = np.cumsum(sizes, dtype=int)
        self._slices = [
            slice(end - size, end) for size, end in zip(sizes, ends, strict=True)
        ]
        self._ridge = ridge
        self._choose_smoothing()
        for piece, value in zip(pieces, self.smoothing, strict=True):
            for term in piece.terms:
                _set_penalty(term, value if piece.is_smooth else None, ridge)
        kinds = {
            "gaussian": pygam.LinearGAM,
            "binomial": pygam.LogisticGAM,
            "poisson": pygam.PoissonGAM,
        }
        self.gam = kinds[outcome.family.name](
            pygam.terms.TermList(*terms) if terms else None
        )
        self._fit_pygam(features)
        self.eta = self._x @ self.gam.coef_ + outcome.offset
        del self._x

    def _choose_smoothing(self) -> None:
        outcome, x = self._outcome, self._x
        penalties = {
            i: piece.terms[0].build_penalties().toarray()
            for i, piece in enumerate(self._pieces)
            if piece.is_smooth
        }
        ranks = {
            i: np.linalg.matrix_rank(each, hermitian=True)
            for i, each in penalties.items()
        }
        self.smoothing = np.array(
            [10.0 if p.is_smooth else np.nan for p in self._pieces]
        )
        start = (
            outcome.family.link(outcome.weights @ outcome.y / len(x))
            - outcome.offset.mean()
        )
        self._beta = np.zeros(x.shape[1])  # on top of the constant `start`
        self._start = start
        self._linearise()
        for _ in range(200):
            self._penalty = np.diag(
                np.append(np.full(x.shape[1] - 1, self._ridge), 0) + _RIDGE
            )
            for i, each in penalties.items():
                self._penalty[self._slices[i], self._slices[i]] += (
                    self.smoothing[i] * each
                )
            inverse = np.linalg.inv(self._gram + self._penalty)
            moved = self._step(
                np.linalg.solve(self._gram + self._penalty, self._moment)
            )
            self.edf = float((inverse * self._gram).sum())
            self.dispersion = 1.0
            if not outcome.is_logistic:
                self.dispersion = self._pearson() / max(len(x) - self.edf, 1)
            self._covariance = self.dispersion * inverse
            before = self.smoothing.copy()
            for i, each in penalties.items():
                own = self._slices[i]
                spare = ranks[i] - before[i] * (inverse[own, own] * each).sum()
                wiggle = max(self._beta[own] @ each @ self._beta[own], 1e-300)
                self.smoothing[i] = np.clip(
                    self.dispersion * spare / wiggle, _LEAST, _MOST
                )
            if moved < 1e-4:
                break
        self.smoothing = before

    def _eta(self, beta: Floats) -> Floats:
        return self._x @ beta + self._start + self._outcome.offset

    def _linearise(self) -> None:
        """The weighted least-squares problem at the current fit."""
        outcome, x = self._outcome, self._x
        mean = outcome.family.mean(self._eta(self._beta))
        scaled = x * np.sqrt(outcome.weights * outcome.family.variance(mean))[:, None]
        self._gram = scaled.T @ scaled
        self._moment = self._gram @ self._beta + x.T @ (
            outcome.weights * (outcome.y - mean)
        )

    def _pearson(self) -> float:
        outcome = self._outcome
        mean = outcome.family.mean(self._eta(self._beta))
        total = outcome.weights @ (
            (outcome.y - mean) ** 2 / outcome.family.variance(mean)
        )
        return max(float(total), 1e-20 * len(mean) * float(outcome.y.var()))

    def _step(self, target: Floats) -> float:
        """Move towards `target`; return the move's size in standard errors, squared."""
        outcome = self._outcome

        def loss(beta: Floats) -> float:
            deviance = outcome.family.deviance(
                outcome.y, self._eta(beta), outcome.weights
            )
            return deviance + beta @ self._penalty @ beta

        step = target - self._beta
        if not outcome.is_linear:
            current = loss(self._beta)
            while loss(self._beta + step) > current and np.abs(step).max() > 1e-10:
                step /= 2
        self._beta = self._beta + step
        if not outcome.is_linear:
            self._linearise()
        dispersion = 1.0 if outcome.is_logistic else self._pearson() / len(self._x)
        return float(step @ self._gram @ step) / dispersion

    def _fit_pygam(self, features: Floats) -> None:
        outcome = self._outcome
        self.gam.coef_ = self._beta + np.append(
            np.zeros(len(self._beta) - 1), self._start
        )
        options = {"weights": outcome.weights}
        if outcome.family.name == "poisson":
            options["exposure"] = np.exp(outcome.offset)
        y = outcome.y - outcome.offset if outcome.is_linear else outcome.y
        with (
            contextlib.redirect_stdout(io.StringIO()) as printed,
            np.errstate(all="ignore"),
        ):
            self.gam.fit(features, y, **options)
        if "did not converge" in printed.getvalue():
            warnings.warn(
                "pygam did not converge; prefer refit('glm').",
                ScopWarning,
                stacklevel=2,
            )

    def predict(self, features: Floats) -> Floats:
        return self._on_known_rows(features, lambda x: x @ self.gam.coef_)

    def prediction_sd(self, features: Floats) -> Floats:
        def sd(x: Any) -> Floats:
            return np.sqrt(
                np.maximum((x @ self._covariance * x.toarray()).sum(axis=1), 0)
            )

        return self._on_known_rows(features, sd)

    def _on_known_rows(self, features: Floats, compute: Any) -> Floats:
        known, result = ~np.isnan(features).any(axis=1), np.full(len(features), np.nan)
        if known.any():
            result[known] = compute(self.gam.terms.build_columns(features[known]))
        return result

    def table(self) -> pd.DataFrame:
        """What each piece adds to those before it, as in R's `anova`.

        A tensor overlaps the smooths of its margins, so "given all the others" would
        make those look idle.
        """
        edf, gain = (
            np.diff(
                [self._explained(s.stop) for s in [slice(0), *self._slices]], axis=0
            )
            .reshape(-1, 2)
            .T
        )
        df = np.maximum(edf, 1)
        statistic = np.maximum(gain, 0) / df / self.dispersion
        if self._outcome.is_logistic:
            log_p = log_chi2_tail(statistic * df, df)
        else:
            log_p = log_f_tail(statistic, df, max(len(self.eta) - self.edf, 1))
        columns = {
            "n_coefs": [each.stop - each.start for each in self._slices],
            "edf": np.maximum(edf, 0),
            "smoothing": self.smoothing,
            "statistic": statistic,
            "p_value": p_value(log_p),
        }
        return pd.DataFrame(columns, index=[piece.name for piece in self._pieces])

    def _explained(self, stop: int) -> tuple[float, float]:
        """The edf and the gain of the intercept and the first columns."""
        used = np.r_[:stop, -1]
        gram, moment = self._gram[np.ix_(used, used)], self._moment[used]
        solved = np.linalg.solve(
            gram + self._penalty[np.ix_(used, used)], np.column_stack([moment, gram])
        )
        beta = solved[:, 0]
        return float(np.trace(solved[:, 1:])), float(
            2 * beta @ moment - beta @ gram @ beta
        )


def _set_penalty(term: Any, smoothing: float | None, ridge: float) -> None:
    for margin in term._terms if term.istensor else [term]:
        wiggle = [(margin.penalties[0], smoothing)] if smoothing else []
        # A tensor sums the penalties of its margins.
        share = ridge / len(term._terms) if term.istensor else ridge
        margin.penalties, margin.lam = map(
            list, zip(*wiggle, ("l2", share), strict=True)
        )
