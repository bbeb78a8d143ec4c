"""What the machine reads when it is not cutting."""

import math
from collections import deque

from flankwatch.guard.levels import UNKNOWN, Levels

MOST_SPEEDS = 32
SETTLING_S = 0.5  # the speed loop hunts for this long after the speed is reached
UNDERSHOOT = 1.6  # idling is never this far above it
ALONE = 0.22  # the share of idling that a cut must add to the load, if nothing else tells of it
SCATTERS = 3.0
CREEP = 0.02  # of the way up to a higher level, each step: too slow to absorb a gentle entry

IdleLevels = dict[int, tuple[float | None, float | None]]
"""How one tool idled in each band of speeds. None where a level could not be read."""


class VibrationFloor:
    """Keeps to the quiet moments, between the rapids."""

    def __init__(self) -> None:
        self.level = UNKNOWN

    def start(self, level: float) -> None:
        self.level = level

    def follow(self, level: float, *, may_rise: bool) -> None:
        if math.isnan(self.level):
            self.level = level
        elif level < self.level:
            self.level += (0.7 if level < self.level / 2 else 0.3) * (level - self.level)
        elif may_rise and level > self.level:
            self.level += CREEP * (min(level, 1.5 * self.level) - self.level)


class LoadFloor:
    """Keeps to the middle of the idling load's ripple, and knows its size.

    A change of speed leaves a tail of current and then an undershoot. Idling is what comes after both, unless the
    load first reaches the level at which this tool is known to idle.
    """

    def __init__(self, settling_steps: int) -> None:
        self.level = UNKNOWN
        self.scatter = 0.0
        self._settling_steps = settling_steps
        self._known = UNKNOWN
        self._lowest = math.inf
        self._lately: deque[float] = deque(maxlen=3)
        self._steps = self._settled = self._held = 0

    @property
    def settling(self) -> bool:
        return self._steps < self._settled

    @property
    def rise(self) -> float:
        """Of the last few steps over idling, in which most of the ripple cancels."""
        return sum(self._lately) / len(self._lately) - self.level

    @property
    def unexplained(self) -> float:
        """The last reading's share above the lowest idling known. The floor itself may have crept up to a light cut."""
        return self._lately[-1] / self._lowest - 1 if 0 < self._lowest < math.inf and not self.settling else 0.0

    def start(self, level: float, known: float) -> None:
        self.level, self._known = level, known
        self._lowest = math.inf if math.isnan(known) else known
        self._lately.clear()
        self._steps, self._settled, self._held = 0, self._settling_steps, 0
        self._recognise(level)

    def read(self, level: float, *, cutting: bool) -> None:
        """Every step, before the others."""
        if self._lately and not cutting and (change := abs(level - self._lately[-1])) >= 0:
            self.scatter += 0.1 * (min(change, 3 * self.scatter + 0.08 * level) - self.scatter)
        self._lately.append(level)
        if not self.settling:
            self._lowest = min(self._lowest, self.level)

    def exceeded(self, share: float) -> bool:
        """Whether the load is a cut by itself, or at least `share` of the way to one."""
        level, least = self._lately[-1], share * ALONE * self.level
        if self.settling:
            return level > UNDERSHOOT * self.level
        return level - self.level > least and (
            self.rise > least or level - self.level > least + SCATTERS * self.scatter
        )

    def follow(self, *, may_rise: bool) -> None:
        level = self._lately[-1]
        self._steps += 1
        if math.isnan(self.level):
            self.level = level
        if math.isnan(level) or self._recognise(level) or self._steps < self._held:
            return
        error = level - self.level
        if self.settling and level < 0.8 * self.level:
            self._settled = self._steps + self._settling_steps
        if max(self._lately) < 0.85 * self.level:
            self.level = level  # what was taken for idling was a cut
        elif may_rise or (error < 0 and self.settling):
            self.level += (0.3 if self.settling else CREEP if error > 2 * self.scatter else 0.08) * error

    def _recognise(self, level: float) -> bool:
        recognised = self.settling and 0.7 * self._known < level < 1.2 * self._known
        if recognised:
            self.level, self._settled, self._held = self._known, 0, self._steps + self._settling_steps
        return recognised


class IdleMemory:
    """Speeds within about a tenth of each other idle alike."""

    def __init__(self, remembered: IdleLevels) -> None:
        self._remembered = remembered
        self._noted: set[int] = set()

    def recall(self, rpm: float | None) -> Levels | None:
        known = None if rpm is None else self._remembered.get(_band(rpm))
        return None if known is None else Levels(*(UNKNOWN if level is None else level for level in known))

    def note(self, rpm: float, idle: Levels, *, may_rise: bool) -> None:
        """A call leaves behind the lowest that it met."""
        band, remembered = _band(rpm), self._remembered
        lowest = band in self._noted or not may_rise
        vibration, load = (
            before if math.isnan(level) else min(level, before) if before and lowest else level
            for before, level in zip(remembered.pop(band, (None, None)), idle, strict=True)
        )
        remembered[band] = vibration, load
        self._noted.add(band)
        if len(remembered) > MOST_SPEEDS:
            del remembered[next(iter(remembered))]


def _band(rpm: float) -> int:
    return round(10 * math.log(max(rpm, 1.0)))
