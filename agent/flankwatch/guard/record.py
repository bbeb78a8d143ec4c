"""A tool call's levels, step by step, kept until it ends."""

from array import array

import numpy as np

from flankwatch.guard.envelope import CUTTING, LEVELS, ROWS, VIBRATION, Envelope, Run
from flankwatch.guard.levels import Pace

AFTER_CUT_S = 0.5  # kept, so that a tap's reversal is part of what is expected
ASTIR_SHARE = 0.5  # rapids take less of the time
LONGEST_RAPID_S = 2.0
LOADED = 0.045  # a share of the idling load, on average
QUIET = 0.55  # of the vibration of the operation's cuts
CLEAR_S = 0.75  # a briefer cut may be overlooked
CLEAR = (1.25, 2.3)  # and so may one below these, times the faintest vibration and load that show


class Record:
    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._values = array("f")
        self.first = 0
        self._speeds: dict[int, int] = {}  # steps at each
        self.cuts: list[tuple[int, int]] = []
        self._astir = self._turned = self._astir_now = self._longest_astir = 0  # steps since the last cut
        self._shaken = self._loaded = 0.0  # their vibration and unexplained load, summed
        self.turning_s = 0.0
        self.lead_s = 0.0

    @property
    def steps(self) -> int:
        return len(self._values) // ROWS

    @property
    def calm(self) -> bool:
        """Whether the machine has only idled since the last cut. If not, it may be cutting too lightly to be seen."""
        rapids = self._astir <= ASTIR_SHARE * self._turned and self._longest_astir * self._pace.step_s < LONGEST_RAPID_S
        return rapids and not self._loaded > LOADED * self._turned

    def quieter_than(self, envelope: Envelope | None, gain: float = 1.0) -> bool:
        """The same, but against the operation's own cuts, in case a light one has been taken for idling."""
        if envelope is None or not envelope.steps:
            return True
        rows = envelope.rows
        cutting = np.exp(np.median(rows[VIBRATION, rows[CUTTING] > 0]))
        return not self._shaken > QUIET * gain * cutting * self._turned

    def end_cut(self, start: int, end: int) -> None:
        self.cuts.append((start, end))
        self._shaken = self._loaded = 0.0
        self._astir = self._turned = self._astir_now = self._longest_astir = 0

    def turn(self, rpm: float | None, vibration: float, unexplained_load: float, *, astir: bool) -> None:
        self._shaken += vibration
        self._loaded += unexplained_load
        self._turned += 1
        self._astir += astir
        self._astir_now = self._astir_now + 1 if astir else 0
        self._longest_astir = max(self._longest_astir, self._astir_now)
        self.turning_s += self._pace.step_s
        if rpm is not None:
            self._speeds[round(rpm)] = self._speeds.get(round(rpm), 0) + 1

    def add(self, step: int, row: tuple[float, float, float, float, float]) -> None:
        if not self._values:
            self.first, self.lead_s = step, self.turning_s
        self._values.extend((*row, 0.0))

    def discard(self) -> None:
        """What looked like the first cut was none."""
        del self._values[:]

    def finish(self, faintest: tuple[float, float]) -> Run:
        """`faintest` holds the logarithms of the least levels that count as a cut."""
        rpm = None
        if speeds := self._speeds:
            rpm = float(np.quantile(list(speeds), 0.5, weights=list(speeds.values()), method="inverted_cdf"))
        if not self.cuts:
            return Run(np.empty((ROWS, 0), np.float32), rpm, self.turning_s, self.turning_s, clear=False)
        rows = np.array(self._values, np.float32).reshape(-1, ROWS).T
        for start, end in self.cuts:
            rows[CUTTING, max(start - self.first, 0) : end - self.first] = 1.0
        steps = self.cuts[-1][1] - self.first + self._pace.steps(AFTER_CUT_S)
        rows = rows[:, np.minimum(np.arange(steps), rows.shape[1] - 1)]
        levels = np.quantile(rows[LEVELS, rows[CUTTING] > 0], 0.8, axis=1)
        longest_s = self._pace.step_s * max(end - start for start, end in self.cuts)
        clear = bool((levels - faintest > np.log(CLEAR)).any()) and (longest_s >= CLEAR_S or len(self.cuts) >= 4)
        return Run(rows, rpm, self.turning_s, self.lead_s, clear)
