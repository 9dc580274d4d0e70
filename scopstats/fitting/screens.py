"""The screen for a fit: the plain one, or one for a likelihood that needs more."""

from itertools import combinations_with_replacement

import numpy as np

from scopstats.arrays import Floats, Ints
from scopstats.candidates.space import Space
from scopstats.families.multinomial import ClassRoot
from scopstats.fitting.fit import Fit
from scopstats.fitting.gains import column_gains
from scopstats.fitting.screen import Screen

# So many of the best candidates' columns get their exact gains: by number, or by size.
_LEAST_EXACT, _EXACT_BUDGET = 12, 250_000
_DECISIVE, _CONTENDERS = 30, 4
_LARGE = 2_000_000  # rows × columns
_SPANNED = 1e-3  # of a sum of squares, which single precision still knows roughly


def screen_for(space: Space, fit: Fit) -> Screen:
    if isinstance(fit.root, ClassRoot):
        return _ClassScreen(space, fit)
    if fit.outcome.family.has_baseline:
        return _BaselineScreen(space, fit)
    is_large = space.n_rows * space.n_columns >= _LARGE
    if is_large and space.multiplies_columns and space.widths.max() == 1:
        return _SinglePrecisionScreen(space, fit)
    return Screen(space, fit)


class _SinglePrecisionScreen(Screen):
    """Its products take half the time, and have six digits. The gains of the best, and
    of any that the model nearly spans, are then worked out in full."""

    dtype = np.float32

    def follow(self, before: Fit, after: Fit, directions: Floats) -> Screen | None:
        if after.rss < _SPANNED * self._fit.rss:  # the scores would be rounding error
            return None
        return super().follow(before, after, directions)

    def _all_gains(self) -> tuple[Floats, Ints]:
        space, (gain, rank) = self._space, super()._all_gains()
        is_spanned = self._grams[0][:, 0, 0] < _SPANNED * self._norms[0][:, 0]
        gain[is_spanned] = 0
        is_best = (gain > 0) & (gain >= (1 - _SPANNED) * gain.max())
        doubtful = np.flatnonzero(is_spanned | is_best)
        inside = map(space.index, filter(_is_term, self._current.span.coordinates))
        is_inside = np.isin(doubtful, [i for i in inside if i is not None])
        rank[doubtful[is_inside]], doubtful = 0, doubtful[~is_inside]
        gain[doubtful], rank[doubtful] = column_gains(
            self._current, lambda some: space.stack(doubtful[some])[:, 0], len(doubtful)
        )
        return gain, rank


def _is_term(key: object) -> bool:
    return isinstance(key, tuple) and len(key) > 0


class _BaselineScreen(Screen):
    """The plain gains leave a candidate the information that the baseline takes, and so
    are a little too small. Those of the best are then put right."""

    def _all_gains(self) -> tuple[Floats, Ints]:
        space, fit, (gain, rank) = self._space, self._fit, super()._all_gains()
        order = np.argsort((rank - gain) / np.sqrt(np.maximum(rank, 1)))
        order = order[rank[order] > 0]
        most = max(_LEAST_EXACT, _EXACT_BUDGET // fit.n_rows)
        if (gain - rank).max(initial=0) > _DECISIVE:  # then only the winner is in doubt
            most = _CONTENDERS
        before = space.widths[order].cumsum() - space.widths[order]
        for batch in space.batches(order[before < most]):
            gain[batch] = np.hstack([a.gain for a in fit.additions(space.stack(batch))])
        return gain, rank


class _ClassScreen(Screen):
    """Each column of a candidate stands for one a class, and these lie side by side."""

    def _begin(self) -> None:
        space, fit, root = self._space, self._fit, self._fit.root
        assert isinstance(root, ClassRoot)
        self._root, p, count = root, root.probabilities[1:], root.width
        self._scores = self._moments(fit.residual[None], fit.scale)[0]
        grams = [
            np.empty((len(g.members), g.width, count, g.width, count))
            for g in space.groups
        ]
        for j, k in combinations_with_replacement(range(count), 2):
            weights = root.weights * p[j] * (np.abs(1 - p[j]) if j == k else p[k])
            for gram, part in zip(grams, space.grams(weights), strict=True):
                gram[:, :, j, :, k] = gram[:, :, k, :, j] = part if j == k else -part
        sizes = (group.width * count for group in space.groups)
        square = [g.reshape(-1, n, n) for g, n in zip(grams, sizes, strict=True)]
        self._start(square, fit.basis)

    def _moments(self, directions: Floats, scale: Floats) -> Floats:
        weights = self._root.row_weights(directions)
        sums = self._space.moments(weights.reshape(-1, weights.shape[-1]))
        return sums.reshape(*weights.shape[:2], -1).mT.reshape(len(weights), -1)
