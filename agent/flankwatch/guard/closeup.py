"""A close look, slice by slice, at the last moment of a cut against the time before it."""

import math
from functools import cached_property
from typing import NamedTuple, SupportsFloat

import numpy as np

from flankwatch.guard.cuts import ASTIR, CutFinder
from flankwatch.guard.levels import UNKNOWN, Pace, Waves
from flankwatch.guard.ripple import steadied
from flankwatch.guard.sensors import SLICES_KEPT_S, Sensors

CRACK_S = 0.02  # a crack rings for longer than a chip's knock, so energy tells them apart better than height
NOW_S, LOAD_S, HELD_S, RISEN_S = 0.015, 0.02, 0.04, 0.06  # back from the last sample
JUST_BEFORE_S, BEFORE_S, EARLIER_S, LATELY_S = 0.06, 0.1, 0.2, 0.9  # back from the start of the moment
LEAD_S, LEAD_GAP_S = 0.045, 0.015  # how long, and how long before the loudest instant
ENTERING, EVEN = 0.7, 0.85  # the vibration earlier, over that just before
CLEAR = 3.3  # times idling. A fainter cut may have gone unseen when its operation was learned
DOUBTS = 1.6
# The share of a reading that may be ripple still, and more of it where there was little past to fit the ripple to.
UNFITTED, UNFITTED_S = 0.005, 0.025


class LoadCourse(NamedTuple):
    lately: float
    before: float
    lead: float  # just before the loudest instant
    highest: float
    now: float
    surely: float  # the least that `now` can truly be
    doubt: float  # the scatter of `before`
    ripple: float  # the same, less any steady climb


class Closeup:
    """All levels are the cut's share."""

    def __init__(self, sensors: Sensors, finder: CutFinder, pace: Pace, moment_s: float) -> None:
        self._sensors, self._finder, self._pace = sensors, finder, pace
        slices, self._moment = pace.slices, pace.slices(moment_s)
        idle = finder.idle.vibration
        whole = sensors.closely(0, slices(SLICES_KEPT_S))
        self._powers = powers = np.maximum(whole - idle**2, 0.0)
        past, moment = powers[: -self._moment], powers[-self._moment :]
        self.before = max(_rms(past[-slices(JUST_BEFORE_S) :]), _rms(past[-slices(BEFORE_S) :]))
        self.earlier = _rms(past[-slices(EARLIER_S) :])
        self.in_cut = self.before > ASTIR * idle
        self.clear = self.before > CLEAR * idle
        self.entering = not self.in_cut or self.earlier < ENTERING * self.before
        loudness = _sliding_mean(moment, slices(CRACK_S))
        crest = int(loudness.argmax())
        self.peak = math.sqrt(loudness[crest])
        self.after_s = (len(loudness) - 1 - crest) * pace.slice_s
        lead_end = crest - self._moment - slices(LEAD_GAP_S)
        self._lead = slice(lead_end - slices(LEAD_S), lead_end)
        self.lead = _rms(powers[self._lead])
        self.now = _rms(moment[-slices(NOW_S) :])
        self.risen = _rms(powers[-slices(RISEN_S) : -slices(HELD_S)])
        # A geometric mean, which one knock cannot raise.
        typical = math.exp(np.log(whole[-slices(HELD_S) :] + 1e-30).mean() / 2)
        self.held = sensors.gauges[0].over(idle, typical)

    @cached_property
    def lately(self) -> float:
        """The vibration of the last second, overlooking a dip such as that between two pecks."""
        past = self._powers[: -self._moment][-self._pace.slices(LATELY_S) :]
        return math.sqrt(np.median(_sliding_mean(past, self._pace.slices(JUST_BEFORE_S))))

    @cached_property
    def load(self) -> LoadCourse:
        slices, moment, finder = self._pace.slices, self._moment, self._finder
        # Before the speed was reached, the load was that of getting there.
        count = min(max(slices(finder.steady_s), moment + slices(BEFORE_S) + 1), len(self._powers))
        loads = np.sqrt(self._sensors.closely(1, count))
        if not loads.size:
            return LoadCourse(*[UNKNOWN] * len(LoadCourse._fields))
        loads = steadied(loads, self._powers[-count:-moment], self._pace, finder.rpm)
        past, now = loads[:-moment], loads[-slices(LOAD_S) :].mean()
        before = past[-slices(BEFORE_S) :]
        usual = max(before.mean(), before[-slices(JUST_BEFORE_S / 2) :].mean())
        doubt = self._share(usual + _sliding_mean(before, slices(LOAD_S)).std()) - self._share(usual)
        readings = _sliding_mean(before, slices(NOW_S))
        ripple = _detrended(readings).std()
        unfitted = UNFITTED + UNFITTED_S / max(count * self._pace.slice_s, 0.25)
        return LoadCourse(
            lately=self._share(np.median(past[-slices(LATELY_S) :])),
            before=self._share(usual),
            lead=self._share(loads[self._lead].mean()),
            highest=self._share(_sliding_mean(loads[-moment:], slices(NOW_S)).max()),
            now=self._share(now),
            surely=max(self._share(now * (1 - unfitted)) - DOUBTS * doubt, 0.0),
            doubt=doubt,
            ripple=self._share(usual + ripple) - self._share(usual),
        )

    @property
    def even(self) -> bool:
        """Whether the cut had held its level for a while."""
        return self.earlier > EVEN * self.before and self.lately > 0.6 * self.before

    @property
    def braking(self) -> bool:
        """A tap knocks as it reverses. But its cut has been fading, or has faded while the spindle's load has not."""
        full = max(self.earlier, self.lately)
        if not self.lead < 0.8 * full:
            return False
        fading = self.lead < 0.6 * (full if self.before < 0.8 * self.earlier else self.before)
        return fading or self.load.lead > max(0.8, 1.7 * self.lead / full) * self.load.lately

    def _share(self, load: SupportsFloat) -> float:
        return self._sensors.gauges[1].over(self._finder.idle.load, float(load))


def _sliding_mean(values: Waves, width: int) -> Waves:
    width = min(width, len(values))
    return np.convolve(values, np.full(width, 1 / width), "valid")


def _detrended(values: Waves) -> Waves:
    places = np.arange(len(values)) - (len(values) - 1) / 2
    return np.asarray(values - places * (places @ values) / max(places @ places, 1.0))


def _rms(powers: Waves) -> float:
    return math.sqrt(powers.sum() / len(powers)) if len(powers) else UNKNOWN
