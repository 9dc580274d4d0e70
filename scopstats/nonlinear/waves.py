"""A quick screen for curves: the residual's correlation with waves along an index."""

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats

_FREQUENCIES = (0.7, 1.4)


class Waves:
    """Scores v by Σ_w |Σᵢ eᵢ·exp(i·w·vᵢ)|², for v = z_j and for v = z_j ± z_k.

    The cosine and the sine of a sum are made of products of its parts', so all pairs
    take one matrix product for each w.
    """

    def __init__(self, z: Floats) -> None:
        self._waves = []  # each has the cosines, then the sines
        for frequency in _FREQUENCIES:
            angle = np.multiply(z, frequency, dtype=np.float32)
            wave = np.empty((2, *z.shape), dtype=np.float32)
            np.cos(angle, out=wave[0])
            np.sin(angle, out=wave[1])
            self._waves.append(wave)

    def singles(self, residual: Floats) -> Floats:
        residual = _standard(residual)
        return np.square([wave @ residual for wave in self._waves]).sum(axis=(0, 1))

    def pairs(self, residual: Floats, among: slice) -> Floats:
        """2 × j × k: the sums, then the differences, for j in `among`."""
        residual, (_, count, n_rows) = _standard(residual), self._waves[0].shape
        step, scores = max(1024, BATCH_SIZE // count), []
        for wave in self._waves:
            products = np.zeros((2 * len(wave[0, among]), 2 * count), dtype=np.float32)
            for first in range(0, n_rows, step):
                rows = slice(first, first + step)
                left = wave[:, among, rows] * residual[rows]
                right = wave[:, :, rows].reshape(2 * count, -1)
                products += left.reshape(len(products), -1) @ right.T
            (cc, cs), (sc, ss) = products.reshape(2, -1, 2, count).swapaxes(1, 2)
            sums = (cc - ss) ** 2 + (sc + cs) ** 2
            differences = (cc + ss) ** 2 + (sc - cs) ** 2
            scores.append([sums, differences])
        return np.sum(scores, axis=0)


def _standard(residual: Floats) -> Floats:
    return (residual / (np.abs(residual).max() or 1)).astype(np.float32)
