"""Takes the regular swings out of the spindle's load, with no delay.

A belt or a hunting drive makes motor current swing by as much as a light cut draws, and runout adds a swing for each
revolution. Averaging them away would take longer than an alarm may, so they are fitted in the past and forecast.
"""

import numpy as np
from numpy.typing import NDArray

from flankwatch.guard.levels import Pace, Waves

SLOWEST_HZ, FASTEST_HZ = 2.3, 20.0  # of a belt or a drive; slower than this is the cut's own shape
LEAST_CYCLES = 2.5
AVERAGED_HZ = 55.0  # a faster revolution evens out within a reading
SLIP = 0.03  # of the true speed from the reported
LEVEL_S = 0.8  # for which the cut's own load is taken to hold
IN_AIR = 0.2  # of the cut's vibration, as power
SMOOTHING_S, BORDER_S = 0.035, (0.05, 0.08)  # the load is changing from before an entry or exit until after it
BINS = 4096


def steadied(loads: Waves, powers: Waves, pace: Pace, rpm: float | None) -> Waves:
    """`powers` is the cut's vibration in each slice of the past. `loads` covers the same, and goes on further."""
    smoothed = np.convolve(powers, np.ones(min(pace.slices(SMOOTHING_S), len(powers))), "same")
    cutting = smoothed > IN_AIR * smoothed[-pace.slices(2 * SMOOTHING_S) :].mean()
    past = _Past(cutting, pace)
    turn_hz = (rpm or 0.0) / 60
    slowest_hz = max(SLOWEST_HZ, LEAST_CYCLES / (len(powers) * pace.slice_s))
    fastest_hz = 0.7 * turn_hz if 0 < turn_hz < FASTEST_HZ else FASTEST_HZ
    loads = loads - past.swing(loads, np.ones(len(powers)), slowest_hz, fastest_hz)
    if 0 < turn_hz < AVERAGED_HZ:
        loads -= past.swing(loads, cutting.astype(float), (1 - SLIP) * turn_hz, (1 + SLIP) * turn_hz)
    return loads


class _Past:
    """Stretches in which the load held one level, so that what varies within them is ripple."""

    def __init__(self, cutting: NDArray[np.bool_], pace: Pace) -> None:
        self._slice_s, count = pace.slice_s, len(cutting)
        borders = np.diff(cutting, prepend=cutting[0])
        early, late = map(pace.slices, BORDER_S)
        settled = np.convolve(borders, np.ones(early + late))[early : early + count] == 0
        self._weights = settled * np.linspace(0.4, 1, count) + 1e-6
        self._stretches = np.cumsum(borders | (np.arange(count, 0, -1) % pace.slices(LEVEL_S) == 0))
        self._totals = np.bincount(self._stretches, self._weights)[self._stretches]

    def swing(self, loads: Waves, present: Waves, lowest_hz: float, highest_hz: float) -> Waves | float:
        """The strongest sine in that band, over all of `loads`. `present` is 1 where the past should have had it."""
        count, weights = len(present), self._weights
        first, last = (int(min(hz * self._slice_s, 0.5) * BINS) for hz in (lowest_hz, highest_hz))
        if first >= last:
            return 0.0
        ripple = self._ripple(loads[:count])
        peak = first + np.abs(np.fft.rfft(ripple * weights * present, BINS)[first : last + 1]).argmax()
        angles = 2 * np.pi * peak / BINS * np.arange(len(loads))
        waves = np.array([np.cos(angles), np.sin(angles)])
        seen = np.array([self._ripple(wave[:count] * present) for wave in waves])
        # The identity keeps the fit small where there is little past to go by.
        sizes = np.linalg.solve((seen * weights) @ seen.T + np.eye(2), (seen * weights) @ ripple)
        return np.asarray(sizes @ waves)

    def _ripple(self, values: Waves) -> Waves:
        return values - np.bincount(self._stretches, self._weights * values)[self._stretches] / self._totals
