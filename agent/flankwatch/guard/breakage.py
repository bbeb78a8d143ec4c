"""A tool breaks with a crack, after which the cut is not what it was.

Neither half is enough: chips knock and cutters ring as they enter, and every cut ends in a collapse.
"""

import math
from typing import NamedTuple

from flankwatch.guard.alarms import Expected, Sighting
from flankwatch.guard.closeup import Closeup
from flankwatch.guard.levels import Gauge, Levels, Pace

# How loud a crack must be, times the cut's own vibration. The more that has changed, the less is needed.
FAINT_CRACK = 2.2  # as loud as a chip that is cut twice
LIKELY_CRACK = 2.7  # few chips are this loud
CRACK = 3.4  # and hardly any this
LOUD_CRACK = 4.0
OVER_PEAK = 1.15  # times the highest vibration expected here
RUNG_OUT = 1.3  # the crack, over the vibration now
# What the cut is afterwards, times what it was.
COLLAPSE = 0.55
GONE, FALLEN = 0.5, 0.65  # at once: by the vibration alone, and when the load has fallen too
ROUGH = 1.35
JOLT, FALL = 0.135, 0.28  # shares of the cutting load
RINGING_S, ROUGH_S = 0.035, 0.09  # a knock has died away by the first, and a crack by the second
FALL_S = 0.13  # a snapped tool is out of the cut, and has rung out, by then
CUT_SHORT_S = 0.45
NO_RETURN_S = 0.6  # longer than a peck's retract, and than a control takes to tell of a hold
COLLAPSED = "the cut collapsed. The tool has probably snapped"
STAYED_ROUGH = "the cut stayed rough under the same load. The tool has probably lost a tooth"


class Crack(NamedTuple):
    seen: str
    step: int
    loudness: float  # times the highest vibration expected there


def crack(closeup: Closeup, expected: Expected, gauge: Gauge, margin: float) -> Sighting | None:
    """Decided within a few hops of the crack."""
    if not _is_crack(closeup, expected, margin):
        return None
    usual, load = _usual_vibration(closeup, expected), closeup.load
    working = _usual_load(closeup, expected)
    if load.now > 1.45 * working + load.doubt and closeup.peak / usual < 2 * load.now / max(working, 1e-12):
        return None  # an overload
    fell = load.before - load.now > max(FALL * working, 4 * load.ripple)
    jolted = load.highest - max(load.before, load.now) > max(JOLT * working, 3 * load.ripple)
    if closeup.now < (FALLEN if fell else GONE) * max(closeup.before, 0.8 * usual):
        needed = FAINT_CRACK if jolted else LIKELY_CRACK if expected.left_s > CUT_SHORT_S else CRACK
        then = COLLAPSED
    elif closeup.after_s > RINGING_S and min(closeup.now, closeup.held) > ROUGH * usual and not fell:
        needed, then = LIKELY_CRACK if jolted else LOUD_CRACK, STAYED_ROUGH
    elif jolted or fell:
        needed, then = CRACK if jolted else LOUD_CRACK, "the spindle's load jolted. The tool has probably broken"
    else:
        return None
    return _sighting(closeup, gauge, then, closeup.peak / (usual * needed * margin))


def aftermath(closeup: Closeup, expected: Expected, gauge: Gauge, margin: float) -> Sighting | None:
    """For a crack that rang for too long to show at once what it had left of the cut."""
    if closeup.after_s < ROUGH_S or not _is_crack(closeup, expected, margin):
        return None
    usual, load = _usual_vibration(closeup, expected), closeup.load
    if closeup.now < GONE * closeup.before and not closeup.entering:
        return _sighting(closeup, gauge, COLLAPSED, closeup.peak / (usual * CRACK * margin))
    rough = min(closeup.risen, closeup.held, closeup.now) > ROUGH * max(usual, _known(expected.vibration_top))
    if not rough or load.now > 1.25 * (expected.load_top if closeup.entering else _usual_load(closeup, expected)):
        return None
    return _sighting(closeup, gauge, STAYED_ROUGH, closeup.peak / (usual * LIKELY_CRACK * margin))


def _is_crack(closeup: Closeup, expected: Expected, margin: float) -> bool:
    rung_out = closeup.after_s >= 0.015 and closeup.now < closeup.peak / RUNG_OUT
    unheard_of = closeup.peak > margin * OVER_PEAK * _known(expected.vibration_peak)
    return rung_out and unheard_of and not reversing(closeup, expected)


def reversing(closeup: Closeup, expected: Expected) -> bool:
    """A tap knocks as it turns back. So does its holder with no tap in it, under a load that no cut explains."""
    return closeup.braking or (closeup.load.lead > 1.6 * expected.load_top and closeup.lead < expected.vibration_top)


def _usual_load(closeup: Closeup, expected: Expected) -> float:
    return max(closeup.load.before, 0.7 * _known(expected.load_top))


def _known(level: float) -> float:
    return level if level < math.inf else 0.0


def _sighting(closeup: Closeup, gauge: Gauge, then: str, excess: float) -> Sighting | None:
    return Sighting("breakage", f"{cracked(closeup, gauge)}, then {then}.", excess) if excess > 1 else None


def _usual_vibration(closeup: Closeup, expected: Expected) -> float:
    """The time before a crack is no measure of the cut if the tool was entering, or between two pecks."""
    top = min(expected.vibration_top, expected.vibration_peak)
    before, load = closeup.before, closeup.load
    if closeup.entering:
        return max(before, top)
    grown = max(before / closeup.earlier, 1.2 * closeup.lead / before, load.now / max(load.before, 1e-12))
    return max(before, 0.46 * _known(top), min(max(grown * before, 1.1 * closeup.lately), top))


def cracked(closeup: Closeup, gauge: Gauge) -> str:
    return f"Vibration jumped to {gauge.words(closeup.peak)} where this cut ran at {gauge.words(closeup.before)}"


class FaintCrack:
    """One after which the cut collapsed. It was a breakage if the cut should have gone on, and does not."""

    def __init__(self, closeup: Closeup, vibration: float, left_s: float, gauge: Gauge, pace: Pace) -> None:
        self.seen = cracked(closeup, gauge)
        self._vibration, self._left_s = vibration, left_s
        load = closeup.load
        self._load = load.before if load.before > 4 * load.doubt else math.inf
        self._wait = pace.steps(NO_RETURN_S)
        self._loads: list[float] = []

    def outlived(self, cut: Levels) -> bool:
        return bool(self._loads) and cut.vibration > 0.7 * self._vibration

    def step(self, cut: Levels) -> Sighting | None:
        loads = self._loads
        if len(loads) >= self._wait:
            return None
        loads.append(cut.load)
        if len(loads) < self._wait or self._left_s < CUT_SHORT_S or not cut.vibration < COLLAPSE * self._vibration:
            return None
        if sum(loads[1:]) > 0.7 * self._load * (len(loads) - 1):
            return None  # the spindle is working as before, so the trouble is the accelerometer's
        seen = f"{self.seen}, then the cut ended {self._left_s:.1f} s early. The tool has probably snapped."
        return Sighting("breakage", seen, 1.0)
