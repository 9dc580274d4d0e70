"""Null distributions of the candidates' gains, by permutation."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.candidates.space import Space
from scopstats.fitting.added import AddedVariables
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import norms, residualise
from scopstats.inference.classical import f_test
from scopstats.inference.tails import log_chi2_tail
from scopstats.tolerances import TIE, TINY

_MOST_NUMBERS = 16 * BATCH_SIZE


@dataclass(frozen=True)
class Permuter:
    """Shuffles the response or the residuals of a fit, and scores the shuffles.

    A score is a classical log p-value, so that blocks of any rank are comparable.
    """

    space: Space
    what: str  # "response" or "residuals"
    count: int
    rng: np.random.Generator
    # The response is the same at every step, so its shuffles can be used again.
    _responses: list[Floats] = field(default_factory=list)

    def simulates(self, fit: Fit) -> bool:
        """Whether normal draws replace residuals that cannot trade places.

        They carry just what a maximum needs: the correlations of the candidates.
        """
        return self.what == "residuals" and not fit.has_exchangeable_residuals

    def vector(self, fit: Fit) -> Floats:
        if self.what == "residuals":
            return fit.residual
        return Fit.intercept_only(fit.outcome).residual

    def score(self, fit: Fit, gain: Floats, rank: int, rss: Floats) -> Floats:
        if self.what == "response":  # the gain in R², whose scale no shuffle changes
            return log_chi2_tail((fit.n_rows - 1) * gain / rss, rank)
        if not fit.outcome.family.estimates_dispersion:
            return log_chi2_tail(gain, rank)
        return f_test(gain, rank, np.maximum(rss, TINY), fit.df_resid)

    def shuffles(self, fit: Fit) -> Iterator[Floats]:
        """Batches of shuffled vectors, small at first: a failure is soon certain."""
        is_response = self.what == "response"
        yield from self._responses
        vector, done = self.vector(fit), sum(map(len, self._responses))
        # Weights stay with their rows when the response moves.
        scale = fit.outcome.root_weights if is_response else 1.0
        while done < self.count:
            size = min(
                100 + 2 * done, self.count - done, max(1, _MOST_NUMBERS // len(vector))
            )
            if self.simulates(fit):
                batch = self.rng.standard_normal((size, len(vector)))
            else:
                batch = self.rng.permuted(np.tile(vector / scale, (size, 1)), axis=1)
            batch = batch * scale if is_response else residualise(batch, fit.basis)
            done += size
            if is_response and done * fit.n_rows <= _MOST_NUMBERS:
                self._responses.append(batch)
            yield batch

    def _rss(self, fit: Fit, batch: Floats) -> Floats:
        """No candidate sees the part of a draw that any groups would explain."""
        return norms(batch) ** 2 * (fit.df_resid / max(batch.shape[1] - fit.rank, 1))

    def additions(
        self, fit: Fit, indices: Ints
    ) -> Iterator[tuple[Ints, AddedVariables]]:
        for batch in self.space.batches(indices):
            first = 0
            for added in fit.additions(self.space.stack(batch)):
                yield batch[first : (first := first + len(added.directions))], added

    def familywise_p(
        self, fit: Fit, indices: Ints, score: float, level: float
    ) -> float:
        """How often the best of the candidates scores as well (Westfall and Young).

        Stops, with an estimate, once the result is sure to exceed `level`.
        """
        beaten = done = 0
        for batch in self.shuffles(fit):
            best: dict[int, Floats] = {}
            for _, added in self.additions(fit, indices):
                gain = _gains(added, batch).max(axis=0)
                best[added.rank] = np.maximum(gain, best.get(added.rank, 0))
            rss = self._rss(fit, batch)
            scores = [self.score(fit, gain, rank, rss) for rank, gain in best.items()]
            beaten += int(_as_extreme(np.min(scores, axis=0), score).sum())
            done += len(batch)
            if 1 + beaten > level * (1 + self.count):
                break
        return (1 + beaten) / (1 + done)

    def own_p(self, fit: Fit, indices: Ints, scores: Floats) -> Floats:
        """How often each candidate, in ascending order, scores as well as it did."""
        beaten = np.zeros(len(indices))
        for batch in self.shuffles(fit):
            rss = self._rss(fit, batch)
            for some, added in self.additions(fit, indices):
                null = self.score(fit, _gains(added, batch), added.rank, rss)
                place = np.searchsorted(indices, some)
                beaten[place] += _as_extreme(null, scores[place, None]).sum(axis=1)
        return (1 + beaten) / (1 + self.count)


def _gains(added: AddedVariables, vectors: Floats) -> Floats:
    """B × K: the gain of each candidate for each vector."""
    products = added.directions.reshape(-1, vectors.shape[1]) @ vectors.T
    return (products**2).reshape(-1, added.rank, len(vectors)).sum(axis=1)


def _as_extreme(null: Floats, observed: Floats | float) -> Floats:
    """Ties count, and on discrete data rounding must not hide them."""
    return null <= observed * (1 - TIE) + 1e-12
