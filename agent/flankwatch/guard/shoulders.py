"""The places where a program makes its own cut much heavier: a shoulder, a corner, a boss.

Each looks just like an overload, so mistaking the place must not be enough to raise an alarm. A shoulder stays
possible in any cut that has run about as long at the same speed, wherever the follower believes itself to be.
"""

import math

import numpy as np
from numpy.typing import NDArray

from flankwatch.guard.envelope import CUTTING, LEVELS, SAME_SPEED, SPEED, Rows, widened

SHOULDER = math.log(1.25)  # over the last half second's level, which a peck only returns to
RAMP = math.log(1.25)  # in two steps: the tool is still entering
SLACK_STEPS = 3


class Shoulders:
    def __init__(self, rows: Rows, entries: NDArray[np.bool_]) -> None:
        steps, cutting = np.arange(len(entries)), rows[CUTTING] > 0
        ages = steps - np.maximum.accumulate(steps * entries)
        force = np.nan_to_num(rows[LEVELS]).mean(axis=0, keepdims=True)
        rises = (widened(force, 0, 2) - widened(force, 4, 0))[0] > SHOULDER
        even = (force - np.roll(force, 2))[0] < RAMP
        feet = rises & even & cutting & np.roll(cutting, -2) & (ages >= 2)
        self.marks = widened(feet[None].astype(np.float32), SLACK_STEPS, 1)
        self._places = np.flatnonzero(feet)
        self._ages, self._speeds = ages[feet], rows[SPEED, feet]

    def due(self, age: int, looseness: float, speed: float) -> NDArray[np.intp]:
        """The places, `age` steps into a cut. `speed` is a logarithm."""
        if not self._places.size:
            return self._places
        near = np.abs(self._ages + 1 - age) <= SLACK_STEPS + looseness * age
        return self._places[near & ~(np.abs(self._speeds - speed) > SAME_SPEED)]
