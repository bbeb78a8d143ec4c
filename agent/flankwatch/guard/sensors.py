"""The two levels, read from the channels that can be believed."""

import math
from collections import deque

import numpy as np

from flankwatch.guard.findings import SensorChanged
from flankwatch.guard.health import BELOW_IDLING, RAIL, Health
from flankwatch.guard.levels import SLICES, UNKNOWN, Levels, Pace, Waves
from flankwatch.guard.roles import Hunch, Role, gauges, role_of
from flankwatch_bridge.devices import Acquisition, ControlState

LOOK_S = 0.5
LOOK_SAMPLES = 1024  # of those, spread evenly, are plenty to judge a channel's health by
SLICES_KEPT_S = 2.0
CLIPPED_SHARE = 0.02


class Sensors:
    def __init__(self, acquisition: Acquisition, pace: Pace) -> None:
        self._channels = acquisition.channels
        self._health = [Health(channel, role_of(channel)) for channel in acquisition.channels]
        self._hunches = {column: Hunch() for column, each in enumerate(self._health) if each.role is Role.UNNAMED}
        self.look_hops = max(pace.hops(LOOK_S), 2)
        self._look_s = self.look_hops * pace.hop_s
        self._stride = max(1, round(self._look_s * pace.rate_hz) // LOOK_SAMPLES) | 1
        self.recent: deque[Waves] = deque(maxlen=self.look_hops)
        self.slices: deque[Waves] = deque(maxlen=pace.hops(SLICES_KEPT_S))
        self._cast()

    @property
    def roles(self) -> list[Role]:
        return [health.role for health in self._health]

    def levels(self, powers: list[float], control: ControlState) -> Levels:
        shaking, working = self.in_use
        vibration = math.sqrt(sum([powers[column] for column in shaking]) / len(shaking)) if shaking else UNKNOWN
        if working:
            return Levels(vibration, math.sqrt(sum([powers[column] for column in working]) / len(working)))
        return Levels(vibration, UNKNOWN if control.load_pct is None or self.gauges[1].columns else control.load_pct)

    def closely(self, gauge: int, count: int) -> Waves:
        """The square of one level in each of the last `count` slices. Empty where no channel gives it."""
        columns = self.in_use[gauge]
        if not columns:
            return np.empty(0)
        slices = np.concatenate(list(self.slices)[-(count // SLICES + 1) :], axis=1)
        return slices[:, -count:].take(columns, axis=0).sum(axis=0) / len(columns)

    def sound(self, idle: Levels) -> bool:
        """Whether an alarm can be believed. A failing cable also makes a jump and a collapse, too fast for `look`."""
        if not self.recent or self.blind:
            return False
        first, last = self.recent[0], self.recent[-1]
        for column in (*self.in_use[0], *self.in_use[1]):
            health, ending = self._health[column], last[column, -last.shape[1] // 2 :]
            rail = RAIL * (health.channel.full_scale or math.inf)
            if np.mean(np.abs(ending) >= rail) > 0.1 or health.bad_s:
                return False
            if not health.role.steady:
                moved = abs(last[column].mean() - first[column].mean())
                swing = max(last[column].std(), first[column].std())
                if not (ending.std() > idle.vibration / BELOW_IDLING and moved < 3 * swing):
                    return False
        return True

    def drop_non_finite(self, hop: int, powers: list[float]) -> list[SensorChanged]:
        """One such sample spoils a level, so this cannot wait for the next look."""
        changed = [
            health
            for health, power in zip(self._health, powers, strict=True)
            if not math.isfinite(power) and health.note_non_finite()
        ]
        self._choose()
        return [SensorChanged(hop, health.channel.name, health.trouble) for health in changed]

    def look(self, hop: int, turning: bool | None) -> list[SensorChanged]:
        """Examine the last half second."""
        recent, stride = self.recent, self._stride
        waves = np.concatenate([each[:, ::stride] for each in recent] if stride > 1 else recent, axis=1)
        count = waves.shape[1]
        with np.errstate(invalid="ignore", over="ignore"):
            ends = (waves == waves.max(axis=1, keepdims=True)) | (waves == waves.min(axis=1, keepdims=True))
            means = waves.sum(axis=1, keepdims=True) / count
            centred = waves - means
            swings = np.sqrt(np.vecdot(centred, centred) / count).tolist()
        piled = (ends.sum(axis=1) > CLIPPED_SHARE * count + 2).tolist()
        repeats = (recent[-1] == recent[-2]).all(axis=1).tolist()
        for health, (mean,), swing in zip(self._health, means.tolist(), swings, strict=True):
            health.swing, health.level = swing, math.hypot(mean, swing) if health.role.steady else swing
        changes = []
        for column, health in enumerate(self._health):
            if not math.isfinite(health.level):
                continue
            symptom = (
                (health.clipped(waves[column]) if piled[column] else None)
                or (health.frozen(recent[-1][column], turning) if repeats[column] else None)
                or health.flat(self._health, turning)
            )
            if health.note(symptom, self._look_s):
                changes.append(SensorChanged(hop, health.channel.name, health.trouble))
            if turning and health.usable and not symptom:
                health.idling = min(health.level, 1.001 * health.idling)
        self._choose()
        return changes

    def recast(self) -> bool:
        """Whether an unnamed channel has just shown itself to be a load or a current."""
        for column, hunch in self._hunches.items():
            health = self._health[column]
            if math.isfinite(health.level):
                role = hunch.look(np.array([each[column] for each in self.recent]))
                if role is not Role.UNNAMED:
                    self._health[column] = Health(health.channel, role, health.trouble)
        known = [column for column in self._hunches if self._health[column].role is not Role.UNNAMED]
        for column in known:
            del self._hunches[column]
        if known:
            self._cast()
        return bool(known)

    def _cast(self) -> None:
        self.gauges = gauges(self._channels, self.roles)
        self.has_offset = np.array([[not role.steady] for role in self.roles])
        self._choose()

    def _choose(self) -> None:
        self.in_use = tuple(
            tuple(column for column in gauge.columns if self._health[column].usable) for gauge in self.gauges
        )
        self.half_blind = any(gauge.columns and not used for gauge, used in zip(self.gauges, self.in_use, strict=True))
        troubles = [self._health[column].trouble for gauge in self.gauges for column in gauge.columns]
        self.blind = troubles[0] if troubles and all(troubles) else None
