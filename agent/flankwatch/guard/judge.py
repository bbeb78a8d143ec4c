"""Holds each hop of a call's cuts against what is expected of it."""

import math

from flankwatch.events import AlarmKind
from flankwatch.guard import breakage, overload
from flankwatch.guard.alarms import Sighting
from flankwatch.guard.burst import BurstCheck, Precedent
from flankwatch.guard.chatter import ChatterCheck
from flankwatch.guard.closeup import Closeup
from flankwatch.guard.cuts import CutFinder
from flankwatch.guard.expectation import NOTHING, Expectation, Step
from flankwatch.guard.levels import UNKNOWN, Levels, Pace
from flankwatch.guard.repertoire import Repertoire
from flankwatch.guard.sensors import Sensors
from flankwatch.guard.stir import Stir

USUAL_S = 0.4
ENTRY_S = 0.3
LOUDER = 1.15  # than expected: chatter is then looked for more keenly
METER_LAG_S = 0.6  # of a load read from the control
HELD_STEPS = 4
LONGEST_HOP_S = 0.07  # below about 500 Hz a crack is a few samples, no different from an electrical spike


class Judge:
    def __init__(
        self, repertoire: Repertoire, sensors: Sensors, finder: CutFinder, pace: Pace, sensitivity: float
    ) -> None:
        self._repertoire = repertoire
        self._sensors = sensors
        self._finder = finder
        self._pace = pace
        self._pull = min(pace.step_s / USUAL_S, 1.0)
        self._entry = pace.steps(ENTRY_S)
        self._looking_steps = math.ceil(sensors.look_hops / pace.step_hops)
        self._widening = overload.OVERLOAD ** (sensitivity**-0.5 - 1)  # no setting takes a limit down to the expected
        vibration, load = sensors.gauges
        self._burst = BurstCheck(pace, vibration)
        self._overload = overload.OverloadCheck(pace, load, finder)
        self._chatter = ChatterCheck(pace, vibration)
        self.expectation = Expectation(repertoire, pace, 0 if load.columns else pace.steps(METER_LAG_S))
        self.expected = NOTHING
        self.faint_crack: breakage.FaintCrack | None = None
        self.loudest_crack: breakage.Crack | None = None
        self._latest: Step | None = None
        self._usual = UNKNOWN  # this cut's vibration of late
        self._waiting: list[Step] = []
        self._steps = 0
        self._stir = Stir(pace)
        self._calmest = math.inf
        self._explained = False  # this cut's loudness, by an alarm already raised
        self._overload_margin = self._breakage_margin = 1.0

    def enter(self, paused_steps: int) -> None:
        self._waiting.clear()
        self.expectation.enter(paused_steps)
        self._steps = 0
        self._stir.clear()
        self._burst.clear()
        self._overload.clear()
        self._chatter.clear()
        self._calmest, self._explained = math.inf, False

    def leave(self) -> None:
        self._catch_up()
        self.expectation.leave()

    def distrust(self) -> None:
        """The channels in use have changed, so the last moments may have been a failing sensor's doing."""
        self._burst.clear()
        self._overload.clear()
        self._stir.clear()
        self._usual, self.faint_crack, self.loudest_crack = UNKNOWN, None, None

    def margin(self, kind: AlarmKind) -> float:
        return (self.expectation.envelope or self._repertoire).eased.get(kind, 1.0) * self._widening

    def hop(self, levels: Levels, rpm: float | None) -> Sighting | None:
        cut, expected = self._finder.cut(levels), self.expected
        self._stir.hop(cut.vibration, expected)
        sighting = self._look_closely() if self._stir.fresh or self._stir.rung_out else None
        sure = self._overload.hop(cut, expected, self._overload_margin, rpm)
        if sighting or sure:
            self._explained = True
        return sighting or sure

    def step(self, step: Step, peak: float, rpm: float | None) -> Sighting | None:
        """`peak` is the vibration of the step's loudest hop."""
        self._steps, self._latest = self._steps + 1, step
        self._waiting.append(step)
        # What may be a fault must not move the limits that judge it.
        if not (self._stir.fresh or self._stir.rung_out or self._overload.rising) or len(self._waiting) > HELD_STEPS:
            self._catch_up()
        if self._steps == 1:
            self._stir.hop(peak, self.expected)  # the cut was noticed only now, perhaps by its crack
        burst = self._burst.step(step.cut, self._finder.idle.vibration, self._precedent(step), self._breakage_margin)
        chatter = self._listen(step.cut, rpm)
        self._explained |= bool(chatter)
        return chatter if self._explained else burst

    def after_crack(self, cut: Levels, *, cutting: bool) -> Sighting | None:
        """Every step at speed, in a cut or not."""
        crack = self.faint_crack
        if crack and cutting and crack.outlived(cut):
            self.faint_crack = None
        return self.faint_crack.step(cut) if self.faint_crack else None

    def _precedent(self, step: Step) -> Precedent:
        expected, repertoire = self.expected, self._repertoire
        if step.numbered and self.expectation.placed:
            return Precedent(expected.vibration_top, expected.vibration_peak, expected.likely_left_s)
        return Precedent(repertoire.loudest_settled or math.inf, repertoire.loudest, math.inf)

    def _look_closely(self) -> Sighting | None:
        sensors, stir, expected, margin = self._sensors, self._stir, self.expected, self._breakage_margin
        if not sensors.in_use[0] or len(sensors.slices) * self._pace.hop_s <= 4 * stir.moment_s:
            return None  # there is no past to hold the last moments against
        (vibration, load), quick = sensors.gauges, self._pace.hop_s <= LONGEST_HOP_S
        sighting = None
        if stir.fresh:
            closeup = Closeup(sensors, self._finder, self._pace, stir.moment_s)
            if closeup.peak > margin * breakage.FAINT_CRACK * math.hypot(closeup.before, self._finder.idle.vibration):
                self._remember(closeup)
                sighting = breakage.crack(closeup, expected, vibration, margin)
            sighting = sighting or overload.leap(closeup, expected, load, self._overload_margin)
        if stir.rung_out and not sighting:
            closeup = Closeup(sensors, self._finder, self._pace, 2 * stir.moment_s)
            sighting = breakage.aftermath(closeup, expected, vibration, margin)
        return sighting if quick else None

    def _remember(self, closeup: Closeup) -> None:
        """A crack that decides nothing now may yet, by what follows it, if the tool and so its work are known."""
        expected, gauge = self.expected, self._sensors.gauges[0]
        step, unheard_of = self._latest, closeup.peak > expected.vibration_peak
        if self._explained or not (step and step.numbered and unheard_of) or breakage.reversing(closeup, expected):
            return
        loudness = closeup.peak / min(expected.vibration_top, expected.vibration_peak)
        if closeup.in_cut and loudness > (self.loudest_crack.loudness if self.loudest_crack else 0):
            self.loudest_crack = breakage.Crack(breakage.cracked(closeup, gauge), step.number, loudness)
        level = max(closeup.before, 0.35 * expected.vibration_top if self.expectation.placed else 0.0)
        collapsed = closeup.now < breakage.COLLAPSE * level and closeup.after_s < breakage.FALL_S
        if closeup.in_cut and collapsed and not self.faint_crack:
            likely = closeup.peak > breakage.LIKELY_CRACK * closeup.before
            left_s = (expected.likely_left_s if likely else expected.left_s) - self._pace.step_s * len(self._waiting)
            self.faint_crack = breakage.FaintCrack(closeup, level, left_s, gauge, self._pace)

    def _catch_up(self) -> None:
        for step in self._waiting:
            vibration = step.cut.vibration
            follows = self._steps > self._entry and not math.isnan(self._usual)
            self._usual = self._usual + self._pull * (vibration - self._usual) if follows else vibration
            self.expected = self.expectation.step(step)
        self._waiting.clear()
        self._overload_margin, self._breakage_margin = self.margin("overload"), self.margin("breakage")

    def _listen(self, cut: Levels, rpm: float | None) -> Sighting | None:
        """Look for chatter, a few times a second."""
        columns = self._sensors.in_use[0]
        if self._steps <= self._looking_steps or not columns or len(self._sensors.recent) < self._sensors.look_hops:
            return None
        self._calmest = min(self._calmest, self._usual)
        louder = cut.vibration > LOUDER * (self.expected.vibration if self.expectation.placed else self._calmest)
        return self._chatter.step(self._sensors.recent, columns, rpm, self.margin("chatter"), louder=louder)
