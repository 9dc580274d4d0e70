"""The trend and the seasons of a series."""

import numpy as np

from scopstats.arrays import Floats

_MOST_CYCLES = 6
_PEAK = 1.7  # times the log of the number of rows, over the neighbouring frequencies
_STEPS = 16  # in which the frequency is refined, between two of Fourier's


def trend_and_seasons(series: Floats) -> tuple[Floats, Floats]:
    """Columns for a cubic trend, and for each cycle that stands out of the spectrum."""
    n_rows = len(series)
    time, degree = np.arange(n_rows), 3 if n_rows >= 60 else 1
    columns = np.polynomial.legendre.legvander(2 * time / n_rows - 1, degree).T
    for _ in range(min(_MOST_CYCLES, n_rows // 20)):
        rest = series - np.linalg.lstsq(columns.T, series)[0] @ columns
        if (frequency := _sharpest_peak(rest)) is None:
            break
        angles = 2 * np.pi * frequency * time
        columns = np.vstack([columns, np.cos(angles), np.sin(angles)])
    return columns[: degree + 1], columns[degree + 1 :]


def _sharpest_peak(series: Floats) -> float | None:
    """In cycles a row. A wandering series has much power at low frequencies, so the
    peak must stand above both of its sides."""
    n_rows, width = len(series), 8
    power = np.abs(np.fft.rfft(series)) ** 2
    sides = np.lib.stride_tricks.sliding_window_view(
        np.pad(power, width + 1, mode="reflect"), width
    ).mean(axis=1)
    around = np.maximum(sides[: len(power)], sides[width + 3 :])
    heights = (power / np.maximum(around, 1e-300))[3:]
    if not len(heights) or heights.max() < _PEAK * np.log(n_rows):
        return None
    near = (heights.argmax() + 3 + np.linspace(-1, 1, 2 * _STEPS + 1)) / n_rows
    time = np.arange(n_rows)
    sums = [abs(series @ np.exp(2j * np.pi * each * time)) for each in near]
    return float(near[np.argmax(sums)])
