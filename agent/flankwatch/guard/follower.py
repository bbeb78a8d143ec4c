"""Finds the place in the learned envelopes that the running cut has reached.

This is dynamic time warping, a step at a time. Every place carries the cost of the best story that ends there, and
all places that cost little more than the best stay possible. Limits are taken from the most lenient of them, so doubt
about the place widens the limits and never raises an alarm.
"""

import math
from typing import NamedTuple

import numpy as np

from flankwatch.guard.envelope import CUTTING, LEVELS, PEAKS, SPEED, Envelope, Rows, smoothed, widened
from flankwatch.guard.shoulders import Shoulders

POSSIBLE = 0.6  # a place stays possible while it costs no more than this over the best
JUMP = 1.5  # and this is the cost of turning up anywhere at all
OUT_OF_TURN = 0.3  # of starting a cut other than the next: a skipped block, a restart
SPEED_WEIGHT = 5.0  # a speed is known far better than a level
UNPROVEN = 0.1  # of an operation that has been seen only once
WORST_STEP = 0.4
LOST = 0.45
EDITED = 0.5  # the share by which the feed may be off, in a call that has fitted badly
FALL = math.log(1.4)  # of both levels within a cut: as good as its end
ENTERING_STEPS = 2  # may be partly in the air, so no level is too low for them
TOLERANCE = np.array([[0.2], [0.06], [0.2]], np.float32)  # vibration, load and speed, as logarithms
RISES, TO_END = slice(4, 6), 6  # among the limits, which begin with the envelope's levels and peaks


class Place(NamedTuple):
    """Levels are logarithms."""

    envelope: Envelope
    vibration: float  # at the likeliest place
    load: float
    vibration_top: float  # the highest about to come at any possible place
    load_top: float
    vibration_peak: float  # and the highest hop
    load_peak: float
    vibration_rise: float  # the most by which any of them is about to rise from the level that was read
    load_rise: float
    likely_left: float  # steps to the end of the cut
    left: float  # the fewest steps for which the cut could yet go on
    shoulder: bool  # the program may be about to make the cut much heavier


class Follower:
    def __init__(self, envelopes: list[Envelope], lag_steps: int) -> None:
        """`lag_steps` is how late the load may be read."""
        self._envelopes = envelopes
        each = [envelope.worn_rows() for envelope in envelopes]
        self._owners = np.repeat(np.arange(len(each)), [envelope.steps for envelope in envelopes])
        self._levels = np.concatenate([smoothed(rows[LEVELS]) for rows in each], axis=1)
        self._bounds = np.concatenate([_bounds(rows) for rows in each], axis=1)
        entries = np.concatenate([np.diff(rows[CUTTING], prepend=0) > 0 for rows in each])
        self._shoulders = Shoulders(np.concatenate(each, axis=1), entries)
        self._limits = np.vstack([np.hstack([_limits(rows, lag_steps) for rows in each]), self._shoulders.marks])
        self._cutting = np.concatenate([rows[CUTTING] > 0 for rows in each])
        firsts = np.diff(self._owners, prepend=-1) > 0
        # A cut may be noticed a step or two sooner or later than it was when it was learned.
        self._any_entry, self._first_entry = -widened(np.where([entries, firsts], 0, -JUMP).astype(np.float32), 2, 0)
        self._unproven = np.array([0 if envelope.trusted else UNPROVEN for envelope in envelopes])[self._owners]
        self._padded = np.full(len(firsts) + 2, JUMP, np.float32)
        self._cost = self._padded[2:]
        self._left: Rows | None = None
        self._strain = self._misfit = 0.0  # of late, and over the whole call
        self._steps = 0

    def enter(self, paused_steps: int) -> None:
        """A cut begins: the next, the last one resumed after a hold, or any other."""
        due = self._first_entry
        if self._left is not None:
            went_on = np.concatenate([np.full(paused_steps, JUMP), self._left])[: len(self._left)]
            # The last steps before a hold looked like the end of the cut, so they count for little against it.
            due = -widened(-np.minimum(went_on, self._left / 3 + OUT_OF_TURN)[None], 2, 2)[0]
        self._padded[1:-1] = np.minimum(due, self._any_entry + OUT_OF_TURN) + self._unproven
        self._padded[-1] = JUMP
        self._strain, self._steps = 0.0, 0

    def leave(self) -> None:
        """A cut is over."""
        self._left = self._cost.copy()

    def step(self, vibration: float, load: float, speed: float, looseness: float, leeway: float) -> Place | None:
        """None while the cut is like nothing learned.

        `looseness` is the share by which the feed may be off, and `leeway` the same for the levels.
        """
        padded, cost = self._padded, self._cost
        self._steps += 1
        slip = POSSIBLE / (2 + looseness * self._steps)
        weighted = SPEED_WEIGHT * speed
        in_air = 1e6 if self._steps <= ENTERING_STEPS else leeway
        seen = [vibration + in_air, load + in_air, weighted, leeway - vibration, leeway - load, -weighted]
        misfit = (self._bounds - np.array([[1e6 if math.isnan(x) else x] for x in seen], np.float32)).max(axis=0)
        moved = np.minimum(np.minimum(cost, padded[:-2]) + slip, padded[1:-1])
        moved += np.minimum(np.maximum(misfit, 0, out=misfit), WORST_STEP, out=misfit)
        padded[1] = JUMP
        best = int(moved.argmin())
        least = float(moved[best])
        np.minimum(moved - least, JUMP, out=cost)
        self._strain = 0.75 * self._strain + least
        self._misfit += least
        if self._strain > LOST:
            return None
        possible = cost <= POSSIBLE
        possible[self._shoulders.due(self._steps, EDITED if self._misfit > JUMP else looseness, speed)] = True
        if not self._cutting[best]:  # one pause is much like another, so any of the operation's cuts may come next
            possible |= (self._any_entry == 0) & (self._owners == self._owners[best])
        limits = self._limits.compress(possible, axis=1)
        np.minimum(limits[RISES], limits[LEVELS] - [[vibration], [load]], out=limits[RISES])
        *highest, to_end, shoulder = limits.max(axis=1).tolist()
        envelope, likely_left = self._envelopes[self._owners[best]], -float(self._limits[TO_END, best])
        return Place._make([envelope, *self._levels[:, best].tolist(), *highest, likely_left, -to_end, shoulder > 0])


def _bounds(rows: Rows) -> Rows:
    """The lowest readings that fit each place, over the negatives of the highest."""
    compared = np.stack([*rows[LEVELS], SPEED_WEIGHT * rows[SPEED]])
    cutting = compared[:, rows[CUTTING] > 0]
    tolerance = TOLERANCE + np.median(np.abs(np.diff(cutting, prepend=cutting[:, :1])), axis=1, keepdims=True)
    return np.nan_to_num(-widened(np.concatenate([-compared, compared]), 1, 1) - np.tile(tolerance, (2, 1)), nan=-1e6)


def _limits(rows: Rows, lag_steps: int) -> Rows:
    steps = np.arange(rows.shape[1])
    levels = smoothed(rows[LEVELS])
    goes_on = (rows[CUTTING] > 0) & ~(widened(levels, 2, 0) - levels > FALL).all(axis=0)
    ends = np.minimum.accumulate(np.where(goes_on, len(steps), steps)[::-1])[::-1]
    # A corner may be over within a step or two. Unlike a knock or a ripple, it shows in both levels.
    levels += np.maximum(np.nan_to_num(rows[LEVELS] - levels).min(axis=0), 0)
    # Load that comes without vibration is the spindle braking, and no measure of the cut.
    usual_ratio = np.median((levels[1] - levels[0])[rows[CUTTING] > 0])
    levels[1] = np.fmin(levels[1], levels[0] + usual_ratio + 0.4)
    # Between cuts, whatever is no more than a light cut is no fault.
    light = np.quantile(levels[:, rows[CUTTING] > 0], 0.2, axis=1, keepdims=True)
    tops = np.where(rows[CUTTING] > 0, levels, np.maximum(levels, light))
    ahead = widened(np.concatenate([tops, np.maximum(rows[PEAKS], tops)]), 1 + lag_steps, 2 + lag_steps)
    return np.vstack([ahead, ahead[LEVELS] - levels, steps - ends], dtype=np.float32)
