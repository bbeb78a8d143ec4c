"""What the next hops of a cut should read, from the envelope and from how this call has gone so far."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from flankwatch.guard.alarms import Expected
from flankwatch.guard.envelope import CUTTING, MOST_LOAD_GAIN, SPEED, Envelope
from flankwatch.guard.follower import Follower, Place
from flankwatch.guard.levels import Levels, Pace
from flankwatch.guard.repertoire import Repertoire

NOTHING = Expected()
UNSIZED = math.log(1.35)  # more is allowed until the call's first steps have shown this edge and this lot of material
UNTOLD_FEED = math.log(1.06)  # and while the override may have been turned up
ASTRAY = math.log(1.1)  # and while the place, or the tool, is not known
EXACT_FEED, ANY_FEED = 0.05, 0.5  # the share by which the timing may be off
CHIP_EXPONENT = 0.75  # cutting force grows more slowly than the feed (Kienzle)
SIZING_S = 0.3
LATELY_S = 0.9
DRIFT_S = 2.0
MOST_DRIFT = math.log(1.6)  # from the operation's last run
HOP_OVER_STEP = 1.2  # the loudest hop of a step, over its mean
FIRST_CALLS = 5  # of a tool in a program, by when all its operations have been met
UNFAMILIAR_S = 2.0


class Step(NamedTuple):
    number: int
    cut: Levels  # what idling does not account for
    logs: Levels  # the same as logarithms, and no lower than can be seen
    speed: float  # the logarithm of the rpm
    feed: float  # the override over its usual setting; 0 if the control does not tell
    exact_feed: bool  # the control vouches that the feed is as it was when learned
    numbered: bool  # the control says which tool this is


class Expectation:
    def __init__(self, repertoire: Repertoire, pace: Pace, lag_steps: int) -> None:
        self._repertoire = repertoire
        self._pace = pace
        envelopes = [envelope for envelope in repertoire.current() if envelope.steps]
        self._follower = Follower(envelopes, lag_steps) if any(each.trusted for each in envelopes) else None
        self._sizing = pace.steps(SIZING_S)
        self._in_cut = 0
        self._lost = 0
        self._lately: deque[Levels] = deque(maxlen=max(2, pace.steps(LATELY_S)))
        self._followed = 0
        self._drift = [0.0, 0.0]  # logarithms of this call's levels over the envelope's
        self._last_cut = 0, [0.0, 0.0]  # those two, as the last real cut left them
        self._anywhere: Expected | None = None
        self.envelope: Envelope | None = None
        self.placed = False

    @property
    def unfamiliar(self) -> bool:
        return self._lost * self._pace.step_s >= UNFAMILIAR_S

    def enter(self, paused_steps: int) -> None:
        self._in_cut = 0
        self._lately.clear()
        self._followed, self._drift = self._last_cut[0], self._last_cut[1].copy()
        if self._follower:
            self._follower.enter(paused_steps)

    def leave(self) -> None:
        self._last_cut = self._followed, self._drift
        if self._follower:
            self._follower.leave()

    def step(self, step: Step) -> Expected:
        self._in_cut += 1
        drift, place, logs = self._drift, None, step.logs
        self._lately.append(logs)
        looseness = EXACT_FEED if step.exact_feed else ANY_FEED
        if self._follower:
            leeway = MOST_DRIFT if self._followed < self._sizing else 0.0
            place = self._follower.step(logs.vibration - drift[0], logs.load - drift[1], step.speed, looseness, leeway)
        self.placed = place is not None
        if place is None:
            self._lost += 1
            return self._unplaced(step)
        self._lost, self.envelope, self._anywhere = 0, place.envelope, None
        if self._in_cut > 1:
            self._size(logs, place)
        return self._expect(place, step)

    def _expect(self, place: Place, step: Step) -> Expected:
        drift = self._drift
        # A level that is down, as under a feed override, may come back at any moment: it lowers no limit.
        least = 0.0 if self._followed >= self._sizing else UNSIZED
        least = max(least, CHIP_EXPONENT * math.log(max(step.feed, 1.0)))
        doubt = 0.0 if step.exact_feed else UNTOLD_FEED
        shaking, working = max(drift[0], least) + doubt, max(drift[1], least) + doubt
        vibration_top, load_top = place.vibration_top + shaking, place.load_top + working
        load_peak = place.load_peak + working
        settled = step.exact_feed and self._in_cut > 2 and step.numbered and self._repertoire.calls >= FIRST_CALLS
        if not step.numbered or self._repertoire.calls < FIRST_CALLS:
            # This may be any tool, or an operation not met yet, so only a leap within the cut counts.
            own = self._of_late(place)[1] if self._in_cut > 2 * self._sizing else math.inf
            unknown = max(own - place.load - working, 0.0) + ASTRAY * (not step.numbered)
            load_top, load_peak = load_top + unknown, load_peak + unknown
        return Expected(
            vibration=math.exp(place.vibration + drift[0]),
            load=math.exp(place.load + drift[1]),
            vibration_top=math.exp(vibration_top),
            load_top=math.exp(load_top),
            vibration_peak=math.exp(place.vibration_peak + shaking),
            load_peak=math.exp(load_peak),
            left_s=place.left * self._pace.step_s,
            likely_left_s=place.likely_left * self._pace.step_s,
            vibration_rise=math.exp(place.vibration_rise) if settled else math.inf,
            load_rise=math.exp(place.load_rise) if settled else math.inf,
            shoulder=place.shoulder,
        )

    def _of_late(self, place: Place) -> list[float]:
        """This cut's own levels, overlooking a dip such as that between two pecks."""
        expected = place.vibration + self._drift[0], place.load + self._drift[1]
        return [
            max(sorted(logs)[len(logs) // 2] if len(logs) > 6 else max(due, logs[-1]), (logs[-1] + logs[-2]) / 2)
            for due, logs in zip(expected, zip(*self._lately, strict=True), strict=True)
        ]

    def _unplaced(self, step: Step) -> Expected:
        """The most that the operation ever reads, if it is known which this is; else the tool's earlier cuts."""
        if self.envelope is None or self._followed < self._sizing or self.unfamiliar or not step.numbered:
            return Expected(vibration_peak=HOP_OVER_STEP * self._repertoire.loudest or math.inf)
        if self._anywhere is None:
            rows = self.envelope.worn_rows()
            logs = np.quantile(rows[:SPEED, rows[CUTTING] > 0], 0.95, axis=1) + np.maximum(self._drift * 2, 0) + ASTRAY
            vibration, load, vibration_peak, load_peak = np.exp(logs).tolist()
            self._anywhere = Expected(vibration / 1.5, load / 1.5, vibration, load, vibration_peak, load_peak)
        return self._anywhere

    def _size(self, logs: Levels, place: Place) -> None:
        self._followed += 1
        pull = max(1 / self._followed, self._pace.step_s / DRIFT_S)
        most = MOST_DRIFT, min(MOST_DRIFT, max(MOST_LOAD_GAIN - place.envelope.gains[1], 0.0))
        for index, error in enumerate((logs.vibration - place.vibration, logs.load - place.load)):
            change = error - self._drift[index]
            if abs(change) < (2 * MOST_DRIFT if self._followed <= self._sizing else 0.4):
                self._drift[index] = min(self._drift[index] + pull * change, most[index])
