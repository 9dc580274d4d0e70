"""A quick screen for curves: the residual's correlation with waves along an index."""

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats

_FREQUENCIES = (0.7, 1.4)


class Waves:
    """Scores v by Σ_w |Σᵢ eᵢ·exp(i·w·vᵢ)|², for v = z_j and for v = z_j ± z_k.

    exp(i·w·(z_j ± z_k)) is a product, so all pairs take four matrix products.
    """

    def __init__(self, z: Floats) -> None:
        self._waves = []
        for frequency in _FREQUENCIES:
            angle = (frequency * z).astype(np.float32)
            self._waves.append(np.cos(angle) + 1j * np.sin(angle))

    def singles(self, residual: Floats) -> Floats:
        residual = _standard(residual)
        return np.sum([np.abs(wave @ residual) ** 2 for wave in self._waves], axis=0)

    def pairs(self, residual: Floats, among: slice) -> Floats:
        """2 × j × k: the sums, then the differences, for j in `among`."""
        residual, total = _standard(residual), []
        step = max(1024, BATCH_SIZE // len(self._waves[0]))
        blocks = [slice(first, first + step) for first in range(0, len(residual), step)]
        for wave in self._waves:
            sums = np.zeros((2, len(wave[among]), len(wave)), dtype=np.complex64)
            for rows in blocks:
                left = wave[among, rows] * residual[rows]
                sums[0] += left @ wave[:, rows].T
                sums[1] += left.conj() @ wave[:, rows].T
            total.append(np.abs(sums) ** 2)
        return total[0] + total[1]


def _standard(residual: Floats) -> Floats:
    return (residual / (np.abs(residual).max() or 1)).astype(np.float32)
