"""What shows only once a call is over.

A fault at a cut's very entry looks like a heavier cut, reached by skipping a block. When the call has kept to its
operation's timetable that excuse is gone, and each step can be held against its own place.
"""

import math

import numpy as np

from flankwatch.guard.alarms import Sighting
from flankwatch.guard.breakage import FAINT_CRACK, Crack
from flankwatch.guard.envelope import CUTTING, LEVELS, VIBRATION, Envelope, Rows, Run, smoothed, widened

BULGE, DIP = 1.55, 1.3
BULGE_STEPS = 3
ROUGHER, RUBBING = math.log(1.45), math.log(0.5)
FULL_CUT = math.log(1.6)  # further below its usual level, the tool is entering or leaving
SAME_LOAD = math.log(1.2)
LEAST_STEPS = 8


def overloaded(at_speed: list[Envelope], run: Run, margin: float) -> Sighting | None:
    """One cut stood out from the rest, by every operation that the run could be."""
    kept = [(envelope, seen) for envelope in at_speed if (seen := envelope.on_timetable(run)) is not None]
    if not any(envelope.trusted and envelope.clear for envelope, _ in kept):
        return None
    bulge = min(_bulge(envelope, seen) for envelope, seen in kept)
    if bulge < BULGE * margin:
        return None
    message = (
        f"One cut of this call ran at {bulge:.1f} times the level that its other cuts lead one to expect. "
        "The tool met more material than it should, or was packed with chips."
    )
    return Sighting("overload", message, bulge / (BULGE * margin))


def broken(envelope: Envelope, run: Run, crack: Crack, margin: float) -> Sighting | None:
    """After a crack, the rest of the call shook more for the same load, or only a stump rubbed."""
    seen = envelope.on_timetable(run)
    if seen is None or not envelope.learned or crack.loudness < FAINT_CRACK * margin:
        return None
    rows = envelope.worn_rows()
    cutting = (rows[CUTTING] > 0) & (seen[CUTTING] > 0)
    cutting &= rows[VIBRATION] > np.median(rows[VIBRATION, cutting]) - FULL_CUT
    later = np.arange(envelope.steps) * run.rows.shape[1] > crack.step * envelope.steps
    before, after = ((seen[LEVELS] - rows[LEVELS])[:, cutting & side] for side in (~later, later))
    if after.shape[1] < LEAST_STEPS:
        return None
    shaking, working = np.median(after, axis=1)
    if before.shape[1] >= LEAST_STEPS:
        earlier = np.median(before, axis=1)
        shaking, working = min(shaking, shaking - earlier[0], key=abs), working - earlier[1]
    elif math.isnan(working):
        return None  # it may as well be another edge than the last run's
    rougher = math.exp(min(shaking, shaking - working + 0.05) - ROUGHER) / margin
    fainter = math.exp(min(RUBBING - shaking, -working - SAME_LOAD)) / margin
    if rougher > 1 and not working > SAME_LOAD:
        excess, verdict = rougher, "lost a tooth"
    elif fainter > 1:
        excess, verdict = fainter, "snapped"
    else:
        return None
    message = (
        f"{crack.seen}, and the rest of the call shook {math.exp(shaking):.1f} times as much as expected. "
        f"The tool has probably {verdict}."
    )
    return Sighting("breakage", message, excess)


def _bulge(envelope: Envelope, seen: Rows) -> float:
    """How far the run stood out at most. 1 if it also fell short somewhere, as other work of the same length would."""
    rows, slack = envelope.worn_rows(), envelope.slack - 1
    cutting = (rows[CUTTING] > 0) & (seen[CUTTING] > 0)
    due, levels = smoothed(rows[LEVELS]), smoothed(seen[LEVELS])
    # The heavy cut may be the greater part of the call, so the last run's gain serves where it can.
    levels -= np.clip(0, *np.quantile((levels - due)[:, cutting], [0.3, 0.5], axis=1, keepdims=True))

    def most(over: Rows) -> float:
        shaking, working = over
        shaking = np.where(np.isnan(shaking), working - 0.3, shaking)  # load alone must stand out further
        both = np.nan_to_num(np.minimum((shaking + working) / 2, np.minimum(shaking, working) + 0.15) * cutting)
        return math.exp(-widened(-both[None], 0, BULGE_STEPS - 1).min())

    return most(levels - widened(due, slack, slack)) if most(due - widened(levels, slack, slack)) < DIP else 1.0
