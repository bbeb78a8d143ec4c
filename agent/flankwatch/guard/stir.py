"""Says when a cut's vibration has jumped enough to be worth a close look, which is too dear for every hop."""

import math
from collections import deque

from flankwatch.guard.alarms import Expected
from flankwatch.guard.levels import Pace

MOMENT_S = 0.09  # long enough to hold a crack and its end, or a rise in load, and no longer than an alarm may take
EARLIER_S = 0.1
JUMP = 1.75  # one hop, over those earlier: a faint crack that fell between two
RISE = 1.3  # the last two


class Stir:
    """`fresh`: the last moment holds a jump or a rise. `rung_out`: the moment before that holds a jump."""

    def __init__(self, pace: Pace) -> None:
        self.moment_s = max(MOMENT_S, 2 * pace.hop_s)
        self._moment = math.ceil(self.moment_s / pace.hop_s)
        self._levels: deque[float] = deque(maxlen=self._moment + pace.hops(EARLIER_S))
        self.clear()

    def clear(self) -> None:
        self._levels.extend([0.0] * (self._levels.maxlen or 0))
        self._since = math.inf  # hops since the last jump
        self.fresh = self.rung_out = False

    def hop(self, vibration: float, expected: Expected) -> None:
        self._levels.append(vibration)
        self._since += 1
        levels = list(self._levels)
        earlier = sum(levels[: -self._moment]) / (len(levels) - self._moment)
        shock = 0.9 * expected.vibration_peak if expected.vibration_peak < math.inf else 0.0
        if vibration > max(JUMP * earlier, shock):
            self._since = 0
        ceiling = min(expected.vibration_top, expected.vibration_rise * (earlier or math.inf))
        risen = (vibration + levels[-2]) / 2 > max(RISE * earlier, ceiling)
        self.fresh = risen or self._since < self._moment
        self.rung_out = self._moment <= self._since < 2 * self._moment - 2
