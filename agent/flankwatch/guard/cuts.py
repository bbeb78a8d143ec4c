"""Tells cutting from idling, changes of speed, rapids and tool changes."""

import math
from collections import deque
from dataclasses import dataclass

from flankwatch.guard.findings import HINDSIGHT_S
from flankwatch.guard.idle import ALONE, SCATTERS, SETTLING_S, IdleLevels, IdleMemory, LoadFloor, VibrationFloor
from flankwatch.guard.levels import UNKNOWN, Levels, Pace
from flankwatch.guard.sensors import Sensors
from flankwatch.guard.spindle import AT_REST_RPM, SPEED_NEWS_S, FeltSpindle, ReportedSpindle

SHORTEST_CUT_S = 0.3  # knocks and the jolts of a rapid are briefer
SHORTEST_LOAD_S = 0.5  # where only the load tells of it: a speed loop has hiccups of its own
SHORTEST_PAUSE_S = 0.2
# Times idling. Rapids shake the machine but load no spindle, so less is needed when the load agrees. More is needed
# when nothing says whether the spindle turns, since idling may then be the machine at rest.
VIBRATION_AGREED, VIBRATION_ALONE, VIBRATION_UNAIDED = 2.1, 4.0, 6.0
FAINTEST = 2.5  # what a rapid reaches
ASTIR = 1.7  # no cut yet, but no longer quiet idling
LOAD_AGREED = 0.02  # a share of idling, on top of it
GENTLE = 0.6  # the same; a change of speed draws more
FALLEN = 1 / 8  # of a cut's own vibration
METER_STEP_PCT = 1.0
STAYING = 1.3  # less is needed to stay in a cut than to enter one


@dataclass
class Stretch:
    """Steps above idling. It is a cut once `confirmed`."""

    start: int
    end: int
    steps: int = 0
    shaken: int = 0  # steps in which the vibration was up
    loud: int = 0  # and, in a row, up by enough alone
    vibration: float = 0.0  # summed, as is the next
    load_rise: float = 0.0
    confirmed: bool = False


class CutFinder:
    def __init__(self, pace: Pace, sensors: Sensors) -> None:
        self._sensors = sensors
        self._shortest_load = pace.steps(SHORTEST_LOAD_S)
        self._shortest, self._pause = pace.steps(SHORTEST_CUT_S), pace.steps(SHORTEST_PAUSE_S)
        self._settling = pace.steps(SETTLING_S)
        self._step_s = pace.step_s
        self._step_hops, self._slowest_news = pace.step_hops, pace.hops(SPEED_NEWS_S)
        self.reported, self._felt = ReportedSpindle(pace), FeltSpindle(pace)
        self._vibration, self._load = VibrationFloor(), LoadFloor(self._settling)
        self._lately: deque[Levels] = deque(maxlen=self._settling)
        self._hindsight = pace.steps(HINDSIGHT_S) - 2
        self._memory = IdleMemory({})
        self._steady_steps = 0
        self._has_cut = False  # at this speed
        self.rpm: float | None = None  # at which the floors were started
        self.idle = Levels(UNKNOWN, UNKNOWN)
        self.stretch: Stretch | None = None
        self.astir = False
        self.steady = False
        self.at_rest = False

    @property
    def steady_s(self) -> float:
        return self._steady_steps * self._step_s

    @property
    def unexplained_load(self) -> float:
        """As a share of idling. It counts only where there is no vibration to tell of a light cut."""
        return self._load.unexplained if math.isnan(self._vibration.level) else 0.0

    @property
    def _least_load(self) -> float:
        return 0.0 if self._sensors.gauges[1].columns else METER_STEP_PCT

    def begin_call(self, remembered: IdleLevels) -> None:
        """`remembered` is read, and kept up to date."""
        self._memory = IdleMemory(remembered)

    def end_call(self) -> None:
        self._note_idle()
        self.stretch = None

    def restart(self) -> None:
        """The levels that come next cannot be compared with the last."""
        self._steady_steps = 0
        self.stretch = None

    def cut(self, levels: Levels) -> Levels:
        """The part of each level that idling does not account for."""
        (shaking, working), idle = self._sensors.gauges, self.idle
        return Levels(shaking.over(idle.vibration, levels.vibration), working.over(idle.load, levels.load))

    def faintest(self) -> Levels:
        """Below these, a cut's share of each level is lost in idling."""
        idle = self.idle
        faint = self.cut(Levels(FAINTEST * idle.vibration, (1 + 3 * LOAD_AGREED) * idle.load + self._least_load))
        return Levels(*(level if level > 0 else 1e-12 for level in faint))

    def step(self, step: int, levels: Levels, rpm: float | None) -> None:
        self._lately.append(levels)
        if rpm is None:
            shaking = levels.vibration > VIBRATION_ALONE * self._vibration.level
            self.steady, self.at_rest = self._felt.steady(levels.load, self.idle.load, shaking), self._felt.at_rest
        else:
            familiar = levels.vibration > 0 and self._memory.recall(rpm) is not None
            self.steady, self.at_rest = self.reported.steady(rpm, familiar=familiar), rpm <= AT_REST_RPM
        if not self.steady:
            self._note_idle()
            self.restart()
            return
        if not self._steady_steps:
            self._reach_speed(levels, rpm)
        self._steady_steps += 1
        cutting = bool(self.stretch and self.stretch.confirmed)
        self._has_cut |= cutting
        self._load.read(levels.load, cutting=cutting)
        shaken = levels.vibration > ASTIR * self._vibration.level
        self.astir = shaken or self._load.rise > ALONE / 2 * self._load.level
        if not self._stands_out(step, levels, rpm):
            self._vibration.follow(levels.vibration, may_rise=not (self.stretch or shaken))
            self._load.follow(may_rise=not (cutting or shaken))
            self.idle = Levels(self._vibration.level, self._load.level)
        if self.stretch:
            self._decide(step, self.stretch)

    def _stands_out(self, step: int, levels: Levels, rpm: float | None) -> bool:
        """Whether this step is above idling. If so it joins the stretch."""
        (vibration, load), quiet, floor, stretch = levels, self._vibration.level, self._load, self.stretch
        if stretch and stretch.confirmed:
            loud = vibration > max(VIBRATION_ALONE / STAYING * quiet, FALLEN * stretch.vibration / stretch.steps)
            loaded = floor.exceeded(1 / STAYING)
        else:
            loud = vibration > (VIBRATION_UNAIDED if rpm is None and math.isnan(load) else VIBRATION_ALONE) * quiet
            loaded = floor.exceeded(1.0)
        if self._least_load:  # the control's meter is coarse, and so late that with vibration it may only agree
            loaded = loaded and load > floor.level + 2 * self._least_load and math.isnan(vibration)
        shaken, rise = vibration > VIBRATION_AGREED * quiet, load - floor.level - self._least_load
        # The nearer the vibration is to enough alone, the less the load need add.
        least = max(LOAD_AGREED * floor.level, floor.scatter / 2) * (vibration < VIBRATION_ALONE / STAYING * quiet)
        agreed = (floor.rise - self._least_load > least and rise > -floor.scatter) if stretch else rise > least
        if not (loud or loaded or (shaken and agreed)):
            return False
        stretch = self.stretch = stretch or Stretch(step, step)
        stretch.loud = stretch.loud * (stretch.end == step) + 1 if loud else 0
        stretch.end = step + 1
        stretch.steps += 1
        stretch.shaken += shaken
        stretch.vibration += vibration if vibration > 0 else 0.0
        stretch.load_rise += rise
        return True

    def _decide(self, step: int, stretch: Stretch) -> None:
        over = step + 1 - stretch.end >= self._pause
        if over:
            self.stretch = None
        if stretch.confirmed or stretch.steps < self._shortest:
            return
        loaded = stretch.load_rise > SCATTERS * self._load.scatter * (stretch.end - stretch.start) ** 0.5
        # Load alone may be a change of speed that the control has yet to tell of.
        told = (step - stretch.start) * self._step_hops >= min(2 * self.reported.news_hops, self._slowest_news)
        gentle = stretch.load_rise < GENTLE * self._load.level * stretch.steps
        waited = stretch.steps >= self._shortest_load and (over or told)
        stretch.confirmed = stretch.loud >= self._shortest or (
            loaded and (waited or (stretch.shaken >= self._shortest and (told or gentle)))
        )
        if not stretch.confirmed and step - stretch.start >= self._hindsight:
            self.stretch = None

    def _reach_speed(self, levels: Levels, rpm: float | None) -> None:
        """The tool is usually still in the air. If it was quieter a moment ago, or the last time, it may not be."""
        self.rpm, self._has_cut = rpm, False
        known = self._memory.recall(rpm) or Levels(UNKNOWN, UNKNOWN)
        quietest = min(levels.vibration, 1.2 * known.vibration, *(1.2 * each.vibration for each in self._lately))
        in_cut = levels.vibration > VIBRATION_AGREED * quietest
        self._vibration.start(quietest)
        # Before its surge the spindle was at rest. A floor that is too high comes down; one too low would stay.
        loads = [each.load for each in self._lately]
        since_surge = loads[loads.index(max(loads)) :]
        self._load.start(min(levels.load, known.load, *since_surge) if in_cut else levels.load, known.load)
        self.idle = Levels(quietest, self._load.level)

    def _note_idle(self) -> None:
        if self.rpm is not None and self._steady_steps > self._settling and not all(map(math.isnan, self.idle)):
            # With load alone, idling that has risen where no cut was seen may be a cut too light to see.
            self._memory.note(self.rpm, self.idle, may_rise=self._has_cut or not math.isnan(self.idle.vibration))


class WholeCuts(CutFinder):
    """For recordings that were trimmed to the cut, and so hold no idling."""

    def step(self, step: int, levels: Levels, rpm: float | None) -> None:
        self.idle, self.steady = Levels(0.0, 0.0), True
        self.stretch = self.stretch or Stretch(step, step, confirmed=True)
        self.stretch.end = step + 1
