"""What one operation looks like with a fresh edge, and whether a run is another of the same."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from flankwatch.events import AlarmKind

RUNS_TO_LEARN = 3
SAME_SPEED = 0.05  # all of these are natural logarithms of ratios, so roughly shares
SAME_LENGTH = 0.08
SAME_LEVEL = np.array([[0.45], [0.25]], np.float32)  # vibration scatters more than load
FITTING_SHARE = 0.9
MOST_LOAD_GAIN = math.log(2.0)
MOST_FALL = math.log(1.4)  # of the gains, from one run to the next

Rows = NDArray[np.float32]
"""A column per step. The logarithms of the cut's share of each level, with these rows:"""
VIBRATION, LOAD, VIBRATION_PEAK, LOAD_PEAK, SPEED, CUTTING = range(6)
LEVELS, PEAKS = slice(0, 2), slice(2, 4)
ROWS = 6


def widened(rows: Rows, back: int, ahead: int) -> Rows:
    """At each step, the highest value from `back` steps before it to `ahead` steps after."""
    wide = np.pad(rows, ((0, 0), (back, ahead)), mode="edge")
    span, covered = back + ahead + 1, 1
    while covered < span:
        shift = min(covered, span - covered)
        wide = np.maximum(wide[:, shift:], wide[:, :-shift])
        covered += shift
    return wide


def smoothed(logs: Rows) -> Rows:
    """The median of three steps: it evens out a knock, and leaves an entry sharp."""
    edged = np.pad(logs, ((0, 0), (1, 1)), mode="edge")
    early, late = edged[:, :-2], edged[:, 2:]
    return np.maximum(np.minimum(early, late), np.minimum(np.maximum(early, late), logs))


@dataclass(frozen=True)
class Run:
    """One tool call, from its first cut to just after its last. With no cut, `rows` is empty."""

    rows: Rows
    rpm: float | None
    turning_s: float  # at a steady speed
    lead_s: float  # of those, before the first cut
    clear: bool  # its cuts stand so far above idling that they cannot be overlooked


@dataclass(frozen=True)
class Fit:
    share: float  # of the run that agrees with the envelope
    gains: tuple[float, float]  # logarithms of the run's levels over the envelope's


class Envelope(Struct, kw_only=True):
    number: int
    packed: bytes  # `Rows` as little-endian float16
    rpm: float | None
    turning_s: float
    lead_s: float
    clear: bool
    runs: int = 1
    last_call: int = 0
    # Wear lives here and not in the rows, which stay as they were learned.
    gains: tuple[float, float] = (0.0, 0.0)
    fresh: bool = False  # the rows are those of an edge known to be new
    eased: dict[AlarmKind, float] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run, number: int) -> "Envelope":
        return cls(
            number=number,
            packed=_pack(run.rows),
            rpm=run.rpm,
            turning_s=run.turning_s,
            lead_s=run.lead_s,
            clear=run.clear,
        )

    @property
    def rows(self) -> Rows:
        return np.frombuffer(self.packed, "<f2").reshape(ROWS, -1).astype(np.float32)

    def worn_rows(self) -> Rows:
        """As the last run had them. Wear may raise the load only so far before it is an overload itself."""
        rows = self.rows
        rows[:SPEED] += np.array([[self.gains[0]], [min(self.gains[1], MOST_LOAD_GAIN)]] * 2, np.float32)
        return rows

    @property
    def steps(self) -> int:
        return len(self.packed) // (2 * ROWS)

    @property
    def trusted(self) -> bool:
        """Two runs alike are no accident, so it guards from then on."""
        return self.runs >= 2

    @property
    def learned(self) -> bool:
        return self.runs >= RUNS_TO_LEARN

    @property
    def slack(self) -> int:
        """By how many steps two runs of one program may be out of time."""
        return 3 + self.steps // 50

    def turns_at(self, rpm: float | None) -> bool:
        if rpm is None or self.rpm is None:
            return rpm is None and self.rpm is None
        return abs(math.log(max(rpm, 1.0) / max(self.rpm, 1.0))) < SAME_SPEED

    def fit(self, run: Run) -> Fit | None:
        """None unless the run has this operation's speed and length, and its shape at some gain."""
        steps = run.rows.shape[1]
        if not self.turns_at(run.rpm) or abs(steps - self.steps) > SAME_LENGTH * self.steps + 4:
            return None
        if not steps or not self.steps:
            return Fit(1.0, (0.0, 0.0)) if steps == self.steps else None
        rows, seen = self.rows, _stretched(run.rows, self.steps)
        cutting = (rows[CUTTING] > 0) & (seen[CUTTING] > 0)
        if not cutting.any():
            return None
        gains = np.nan_to_num(np.median((seen[LEVELS] - rows[LEVELS])[:, cutting], axis=1, keepdims=True))
        slack = self.slack
        ours, theirs = rows[LEVELS] + gains, seen[LEVELS]
        louder = (theirs > widened(ours, slack, slack) + SAME_LEVEL).any(axis=0) & (seen[CUTTING] > 0)
        quieter = (ours > widened(theirs, slack, slack) + SAME_LEVEL).any(axis=0) & (rows[CUTTING] > 0)
        share = 1 - np.count_nonzero(louder | quieter) / np.count_nonzero(rows[CUTTING])
        return Fit(float(share), (float(gains[0, 0]), float(gains[1, 0]))) if share >= FITTING_SHARE else None

    def on_timetable(self, run: Run) -> Rows | None:
        """The run, step for step with these rows. None unless it cut when they do."""
        if not self.steps or abs(run.rows.shape[1] - self.steps) > SAME_LENGTH / 3 * self.steps + 3:
            return None
        seen = _stretched(run.rows, self.steps)
        cutting = np.stack([self.rows[CUTTING], seen[CUTTING]])
        stray = cutting > widened(cutting, self.slack, self.slack)[::-1]
        return seen if seen[CUTTING, cutting[0] > 0].mean() >= 0.8 and not stray.any() else None

    def learn(self, run: Run, fit: Fit, *, fresh: bool) -> None:
        """The first runs shape the envelope. Later ones move only the gains, until a new edge sets the scale."""
        # One faint run may be a stump's. The next edge must not be an overload by it.
        self.gains = max(fit.gains[0], self.gains[0] - MOST_FALL), max(fit.gains[1], self.gains[1] - MOST_FALL)
        if self.steps:
            rows, gains = self.rows, np.array(fit.gains * 2, np.float32)[:, None]
            seen = _stretched(run.rows, self.steps)[:SPEED] - gains
            if not self.learned:
                # Where the two runs differ by more than scatter they are out of step, as at an entry.
                apart = seen[LEVELS] - rows[LEVELS]
                rows[LEVELS] += np.where(np.abs(apart) < SAME_LEVEL[0], apart / (self.runs + 1), 0)
                # A shock is expected only where every run has one. The load's ripple may crest anywhere.
                rows[VIBRATION_PEAK] = np.fmin(
                    rows[VIBRATION_PEAK],
                    np.fmax(widened(seen[[VIBRATION_PEAK]], self.slack, self.slack)[0], rows[VIBRATION]),
                )
                rows[LOAD_PEAK] = np.fmax(rows[LOAD_PEAK], seen[LOAD_PEAK])
            rows[:SPEED] = np.where(np.isnan(rows[:SPEED]), seen, rows[:SPEED])  # a sensor that was out is back
            if fresh and not self.fresh:
                rows[:SPEED] += gains
                self.gains, self.fresh = (0.0, 0.0), True
            self.packed = _pack(rows)
        if not self.learned:
            self.turning_s = min(self.turning_s, run.turning_s)
            self.lead_s = max(self.lead_s, run.lead_s)
            self.clear &= run.clear
            self.runs += 1


def _stretched(rows: Rows, steps: int) -> Rows:
    return rows[:, np.linspace(0, rows.shape[1] - 1, steps).round().astype(np.intp)]


def _pack(rows: Rows) -> bytes:
    return rows.astype("<f2").tobytes()
