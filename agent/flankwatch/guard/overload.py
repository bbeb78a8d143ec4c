"""The spindle works much harder than this place in the operation calls for.

Force shows in both levels, so each vouches for the other. Vibration alone is chatter or a knock; load alone may be a
change of speed, and waits until the control would have told of one.
"""

import math
from collections import deque

from flankwatch.guard.alarms import Expected, Sighting
from flankwatch.guard.closeup import Closeup
from flankwatch.guard.cuts import CutFinder
from flankwatch.guard.levels import Gauge, Levels, Pace
from flankwatch.guard.spindle import SPEED_CHANGE

OVERLOAD = 1.4  # both levels together; a feed override of 130% makes 1.25
EACH = 1.2  # and each alone
RISEN = 1.13  # the vibration, a few hundredths of a second ago
LEAD = 1.25  # vibration also rings and knocks, so it counts for no more than this over the load
LEAP_LEAD = 1.7  # but for more within a cut, since a light cut's load grows more slowly than its force
BEYOND = 1.15  # the least by which a leap must pass any rise that the program has here
FAINT = 0.27  # of the expected vibration: from less than this, a rise is the tool's entry
CRACK_LIKE = 2.2  # vibration that outruns the load by this much is a breakage
MEAN_S = 0.19
SUDDEN, SUDDEN_S = 1.3, 0.5
LASTING_S = 0.06


def _force(shaking: float, working: float, lead: float = LEAD) -> float:
    """From each level over what it should be. Neither counts for much without the other."""
    return math.sqrt(min(shaking, lead * working) * min(working, 1.5 * shaking))


def leap(closeup: Closeup, expected: Expected, gauge: Gauge, margin: float) -> Sighting | None:
    """The quick way: both levels have stepped up in the last few hundredths of a second."""
    # Force climbs before a tool cracks too, so the rise must have outlasted that.
    lasted = closeup.risen > RISEN * closeup.before and closeup.held > EACH * closeup.before
    if not lasted or closeup.peak > 1.9 * closeup.now or expected.load_top == math.inf:
        return None
    load, top = closeup.load, Levels(expected.vibration_top, expected.load_top)
    usual, excess = top, _force(closeup.held / top.vibration, load.surely / top.load) / OVERLOAD
    under_way = closeup.clear and not closeup.entering and closeup.before > FAINT * top.vibration and load.before > 0
    if under_way and not expected.shoulder:
        # Heavier cuts may be possible here, but a cut is also held against its own level of a moment ago.
        own = Levels(
            max(closeup.before, min(closeup.lately, top.vibration)), max(load.before, min(load.lately, top.load))
        )
        if (leapt := _leapt(closeup, expected, own)) > excess:
            usual, excess = own, leapt
    cracked = closeup.peak / usual.vibration > CRACK_LIKE * load.now / usual.load
    if not excess > margin or cracked or closeup.braking:
        return None
    return _sighting(gauge, load.now, usual.load, excess / margin)


def _leapt(closeup: Closeup, expected: Expected, own: Levels) -> float:
    """Above 1 is an overload. The further the program might raise the cut here, the larger the leap must be."""
    shaking, working = closeup.held / own.vibration, closeup.load.surely / own.load
    room = Levels(expected.vibration_top / own.vibration, expected.load_top / own.load)
    if closeup.even:
        room = Levels(min(room.vibration, expected.vibration_rise), min(room.load, expected.load_rise))
    programmed = math.sqrt(max(room.vibration, 1.0) * max(room.load, 1.0))
    force = _force(shaking, working, LEAP_LEAD)
    return min(force / math.sqrt(programmed) / OVERLOAD, force / programmed / BEYOND, min(shaking, working) / EACH)


class OverloadCheck:
    """The sure way, over long enough for ripple and knocks to even out."""

    def __init__(self, pace: Pace, gauge: Gauge, finder: CutFinder) -> None:
        self._gauge = gauge
        self._finder = finder
        self._lasting = max(2, pace.hops(LASTING_S))
        self._recent: deque[Levels] = deque(maxlen=max(2, pace.hops(MEAN_S)))
        self._means: deque[float] = deque(maxlen=pace.hops(SUDDEN_S))
        self._rpm: float | None = None  # before the load rose
        self._alone = 0
        self.rising = False

    def clear(self) -> None:
        self._recent.clear()
        self._means.clear()
        self.rising, self._alone = False, 0

    def hop(self, cut: Levels, expected: Expected, margin: float, rpm: float | None) -> Sighting | None:
        recent = self._recent
        recent.append(cut)
        vibrations, loads = zip(*recent, strict=True)
        load = sum(loads) / len(loads)
        self._means.append(load)
        self.rising = load > 1.1 * expected.load_top or cut.load > EACH * expected.load_peak
        if not self.rising:
            self._alone, self._rpm = 0, rpm
            return None
        vibration = sorted(vibrations)[(len(vibrations) - 1) // 2]
        shaking = vibration / expected.vibration_top
        excess = min(_force(shaking, load / expected.load_top) / OVERLOAD, shaking / EACH) / margin
        # A slow climb is more likely the program's, at a place that was mistaken.
        sudden = len(self._means) != self._means.maxlen or load > SUDDEN * min(self._means)
        if excess > (1 if sudden else EACH) and len(recent) == recent.maxlen and cut.vibration > expected.vibration_top:
            return _sighting(self._gauge, load, expected.load_top, excess)
        return self._by_load_alone(cut._replace(load=max(load, cut.load)), expected, margin, rpm)

    def _by_load_alone(self, cut: Levels, expected: Expected, margin: float, rpm: float | None) -> Sighting | None:
        finder, reading = self._finder, self._gauge.reading
        # A light cut's share moves far with a small error in idling, so the whole reading must be up as well.
        whole = reading(finder.idle.load, cut.load) / reading(finder.idle.load, expected.load_peak)
        excess = min(cut.load / expected.load_peak / OVERLOAD, whole / EACH) / margin
        quiet = cut.vibration < 0.6 * expected.vibration
        same_speed = not (rpm and self._rpm) or abs(rpm - self._rpm) < SPEED_CHANGE / 2 * rpm
        self._alone = self._alone + 1 if excess > 1 and same_speed and not quiet else 0
        if self._alone < self._lasting + finder.reported.news_hops or not (finder.stretch and finder.stretch.confirmed):
            return None
        return _sighting(self._gauge, cut.load, expected.load_top, excess)


def _sighting(gauge: Gauge, load: float, expected: float, excess: float) -> Sighting:
    seen = (
        f"The cutting load rose to {gauge.words(load)} where {gauge.words(expected)} was expected. "
        "The tool is meeting more material than it should, or is packed with chips."
    )
    return Sighting("overload", seen, excess)
