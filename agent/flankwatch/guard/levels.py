"""Any set of channels comes down to two levels: how hard the machine shakes, and how hard the spindle works."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flankwatch_bridge.devices import Samples

STEP_S = 0.1
SLICES = 4  # to a hop: a crack is over within one
_MEAN = np.full(SLICES, 1 / SLICES)
UNKNOWN = math.nan
"""A level that cannot be read. Every comparison with it is false, so no rule fires on it."""

Waves = NDArray[np.float64]
"""Shaped (channels, samples)."""


class Levels(NamedTuple):
    vibration: float
    load: float


@dataclass(frozen=True)
class Pace:
    """Alarms are decided each hop. Cuts are found and envelopes kept in steps of about a tenth of a second."""

    rate_hz: float
    hop_s: float
    step_hops: int
    step_s: float

    @classmethod
    def of(cls, rate_hz: float, hop: int) -> "Pace":
        step_hops = max(1, round(STEP_S * rate_hz / hop))
        return cls(rate_hz, hop / rate_hz, step_hops, step_hops * hop / rate_hz)

    @property
    def slice_s(self) -> float:
        return self.hop_s / SLICES

    def hops(self, seconds: float) -> int:
        return max(1, round(seconds / self.hop_s))

    def slices(self, seconds: float) -> int:
        return max(1, round(seconds / self.slice_s))

    def steps(self, seconds: float) -> int:
        return max(1, round(seconds / self.step_s))


@dataclass(frozen=True)
class Gauge:
    """One of the two levels: the RMS over some channels."""

    name: str
    unit: str
    columns: tuple[int, ...]
    # Cutting vibration is unrelated to idle vibration, and torque current is at right angles to magnetising current,
    # so both add as squares. A load meter's readings simply add.
    adds_as_squares: bool

    def over(self, idle: float, level: float) -> float:
        """The part of a level that the cut accounts for."""
        if level <= idle:
            return 0.0
        return math.sqrt(level * level - idle * idle) if self.adds_as_squares else level - idle

    def reading(self, idle: float, cut: float) -> float:
        return math.hypot(idle, cut) if self.adds_as_squares else idle + cut

    def words(self, level: float) -> str:
        return f"{float(f'{level:.3g}'):g} {self.unit}".strip()


def powers(hops: Samples, has_offset: NDArray[np.bool_]) -> tuple[Waves, Waves, list[list[float]]]:
    """A copy of the samples, the mean square of each slice, and of each hop. All begin (hops, channels)."""
    waves = np.array(hops.transpose(0, 2, 1), np.float64, order="C")
    count = waves.shape[2]
    with np.errstate(invalid="ignore", over="ignore"):
        centred = waves - waves.sum(axis=2, keepdims=True) * (has_offset / count)
        sliced = centred.reshape(*waves.shape[:2], SLICES, -1)
        slices = np.vecdot(sliced, sliced) * (SLICES / count)
    return waves, slices, (slices @ _MEAN).tolist()
