"""One tool call: judged as it runs, and learned from if it ran undisturbed."""

import math
from dataclasses import replace

from flankwatch.events import AlarmKind
from flankwatch.guard import hindsight, missing
from flankwatch.guard.alarms import Lesson, Sighting
from flankwatch.guard.burst import ENTRY_S
from flankwatch.guard.cuts import CutFinder, Stretch
from flankwatch.guard.envelope import Envelope, Run
from flankwatch.guard.expectation import CHIP_EXPONENT, Step
from flankwatch.guard.findings import Mounted
from flankwatch.guard.judge import Judge
from flankwatch.guard.levels import UNKNOWN, Levels, Pace
from flankwatch.guard.record import Record
from flankwatch.guard.repertoire import Repertoire
from flankwatch_bridge.devices import ControlState

SHORTEST_CALL_S = 1.0  # at speed; a spindle that turns for less is only being positioned
FORGIVEN = 1.45  # beyond what a false alarm reached, since it was raised before its peak
FEED_MEMORY_S = 1.5  # for this long after a hold or a turn of the override, the cut's own past is no guide


class Call:
    def __init__(self, mounted: Mounted, repertoire: Repertoire, judge: Judge, pace: Pace, *, numbered: bool) -> None:
        self.mounted = mounted
        self.repertoire = repertoire
        self.judge = judge
        self.numbered = numbered  # the control says which tool this is
        self.record = Record(pace)
        self.raised: set[AlarmKind] = set()
        self.disturbed = False
        self.may_cut_air = False
        self.half_blind = False  # a level could not be read, so a cut may have gone unseen
        self.envelope = max(repertoire.trusted(), key=lambda envelope: envelope.last_call, default=None)
        self._pace = pace
        self._feed_pct: float | None = None
        self._feed_turned_s = -math.inf
        self._stretch: Stretch | None = None
        self._left_cut = self._last_step = self._held_until = 0
        self._held = False
        self._fed_s = 0.0
        self._lightest = 1.0  # the least share of its usual force that the override has left the cut
        self._loudest = self._loudest_settled = 0.0
        self._at_speed: list[Envelope] | None = None
        self._faintest = Levels(UNKNOWN, UNKNOWN)

    @property
    def operation(self) -> str | None:
        return self.repertoire.name(self.envelope) if self.envelope and self.numbered else None

    @property
    def learning(self) -> bool:
        return self.envelope is None or not self.envelope.learned or self.judge.expectation.unfamiliar

    def step(
        self, step: int, means: Levels, peaks: Levels, finder: CutFinder, control: ControlState
    ) -> Sighting | None:
        stretch, rpm, record = finder.stretch, control.rpm, self.record
        if control.feed_hold or control.running is False:
            self._held_until = step + self._pace.steps(FEED_MEMORY_S)
        if finder.steady:
            record.turn(rpm, means.vibration, finder.unexplained_load, astir=finder.astir)
            self._note_feed(control)
        else:
            self._at_speed = None
        if stretch is not self._stretch:
            self._change_stretch(step, stretch, finder)
        if stretch is None and not record.cuts:
            return self._await_cut(control) if finder.steady else None
        cut, peak, faint = finder.cut(means), finder.cut(peaks), self._faintest
        logs = _logs(cut, faint)
        speed = UNKNOWN if rpm is None else math.log(max(rpm, 1.0))
        record.add(step, (*logs, *_logs(peak, faint), speed))
        gone = self.judge.after_crack(cut, cutting=bool(stretch and stretch.confirmed)) if finder.steady else None
        if step < self._held_until:
            gone = self.judge.faint_crack = None
        if stretch is None:
            return gone
        self._last_step = step
        self._loudest = max(self._loudest, cut.vibration)
        if (step - stretch.start) * self._pace.step_s >= ENTRY_S:
            self._loudest_settled = max(self._loudest_settled, cut.vibration)
        feed = (control.feed_override_pct or 0.0) / self.repertoire.feed_pct
        exact = feed == 1 and record.turning_s >= self._feed_turned_s + FEED_MEMORY_S
        sighting = self.judge.step(Step(step, cut, logs, speed, feed, exact, self.numbered), peak.vibration, rpm)
        if stretch.confirmed:
            self.envelope = self.judge.expectation.envelope or self.envelope
        return sighting or gone

    def _note_feed(self, control: ControlState) -> None:
        feed_pct = control.feed_override_pct
        if control.feed_hold or control.running is False or feed_pct not in (None, self.repertoire.feed_pct):
            self.disturbed = True
        self._held |= bool(control.feed_hold)
        if feed_pct is not None:
            self._lightest = min(self._lightest, (feed_pct / self.repertoire.feed_pct) ** CHIP_EXPONENT)
        if self._feed_pct not in (None, feed_pct):
            self._feed_turned_s = self.record.turning_s
        self._feed_pct = feed_pct

    def _change_stretch(self, step: int, stretch: Stretch | None, finder: CutFinder) -> None:
        self.close_stretch()
        self._stretch = stretch
        if stretch:
            if not self.record.cuts:
                self._faintest = finder.faintest()
            self.judge.enter(step - self._left_cut)

    def close_stretch(self) -> None:
        stretch, self._stretch = self._stretch, None
        if stretch and stretch.confirmed:
            self.record.end_cut(stretch.start, stretch.end)
            self._left_cut = self._last_step + 1
            self.judge.leave()
            if not (self.raised or self.disturbed or self.judge.faint_crack):
                self.repertoire.loudest = max(self.repertoire.loudest, self._loudest)
                self.repertoire.loudest_settled = max(self.repertoire.loudest_settled, self._loudest_settled)
        elif not self.record.cuts:
            self.record.discard()
        self._loudest = self._loudest_settled = 0.0

    def _await_cut(self, control: ControlState) -> Sighting | None:
        if self._at_speed is None:
            self._at_speed = self.repertoire.at_speed(control.rpm)
            self.envelope = max(self._at_speed, key=lambda envelope: (envelope.runs, envelope.last_call), default=None)
        if control.feed_hold is not False or control.feed_override_pct is None or not control.running:
            return None
        self._fed_s += self._pace.step_s * min(control.feed_override_pct / self.repertoire.feed_pct, 1.0)
        return self._explain(missing.overdue(self._at_speed, self._fed_s)) if self._must_cut() else None

    def _must_cut(self) -> bool:
        """After a restart it takes two empty calls in a row. Once such an alarm has proved false, none will do."""
        excused = self._may_be_empty() or (self.may_cut_air and not self.repertoire.empty_calls)
        return self.numbered and self.record.calm and not self.half_blind and not excused

    def _may_be_empty(self) -> bool:
        alike = self.repertoire.at_speed(self.envelope.rpm) if self.envelope else []
        return any("missing_tool" in envelope.eased for envelope in alike)

    def _explain(self, absent: Sighting | None) -> Sighting | None:
        if absent is None or not self.record.quieter_than(self.envelope, self._lightest):
            return None
        if crack := self.judge.loudest_crack:
            seen = f"{crack.seen}, and no cut followed. The tool has probably snapped as it entered."
            return replace(absent, kind="breakage", seen=seen)
        return absent

    def ran(self) -> bool:
        return bool(self.record.cuts) or (self.numbered and self.record.turning_s >= SHORTEST_CALL_S)

    def finish(self) -> Run:
        return self.record.finish(_logs(self._faintest, self._faintest))

    def review(self, run: Run, *, completed: bool) -> Sighting | None:
        """`completed` says that the program went on to its next tool, so nobody cut this call short."""
        at_speed = self.repertoire.at_speed(run.rpm)
        if not run.rows.size:
            absent = missing.never_came(at_speed, run, again=self.repertoire.empty_calls > 0)
            return self._explain(absent) if self._must_cut() and not self._held else None
        if not self.numbered or self.raised:
            return None
        return self._stopped_short(at_speed, run, completed=completed) or self._in_hindsight(at_speed, run)

    def _stopped_short(self, at_speed: list[Envelope], run: Run, *, completed: bool) -> Sighting | None:
        crack = self.judge.faint_crack
        silent = completed and not self.disturbed and self.record.calm and self.record.quieter_than(self.envelope)
        if self.half_blind or self.may_cut_air or not (crack or silent):
            return None
        short = missing.stopped_short(at_speed, run, crack.seen if crack else None)
        return short if short and not self.repertoire.recognise(run) else None

    def _in_hindsight(self, at_speed: list[Envelope], run: Run) -> Sighting | None:
        if self.disturbed:
            return None
        crack, margin = self.judge.loudest_crack, self.judge.margin
        if crack and self.envelope:
            crack = crack._replace(step=crack.step - self.record.first)
            if broken := hindsight.broken(self.envelope, run, crack, margin("breakage")):
                return broken
        return hindsight.overloaded(at_speed, run, margin("overload"))

    def lesson(self, sighting: Sighting) -> Lesson:
        envelope = self.envelope if sighting.kind == "missing_tool" else self.judge.expectation.envelope
        margin = FORGIVEN * sighting.excess * self.judge.margin(sighting.kind)
        program, tool_type = self.repertoire.program, self.repertoire.tool_type
        return Lesson(program, tool_type, envelope.number if envelope else None, sighting.kind, margin)

    def teach(self, run: Run, *, fresh: bool) -> bool:
        """Whether the call was typical of its operation."""
        repertoire = self.repertoire
        repertoire.count_call()
        if self._feed_pct and self._feed_turned_s < 0:
            repertoire.note_feed(self._feed_pct)
        match = repertoire.recognise(run)
        rivals = any(envelope.trusted and envelope.clear for envelope in repertoire.at_speed(run.rpm))
        empty = not run.rows.size and match is None and rivals and not self._may_be_empty()
        repertoire.empty_calls = (
            repertoire.empty_calls + 1 if empty and not (self.half_blind or self.disturbed or self.raised) else 0
        )
        if match:
            self.envelope = match[0]
        if self.disturbed or self.raised or empty or (self.half_blind and not run.rows.size):
            return False
        if match:
            match[0].learn(run, match[1], fresh=fresh)
            match[0].last_call = repertoire.calls
            return True
        envelope = repertoire.add(run)
        envelope.last_call, envelope.fresh = repertoire.calls, fresh
        if rivals and self.numbered and self.judge.expectation.envelope:
            return False  # a known operation, with a hold, an override or a skipped block that nobody reported
        self.envelope = envelope
        return True


def _logs(levels: Levels, faintest: Levels) -> Levels:
    return Levels(math.log(max(levels.vibration, faintest.vibration)), math.log(max(levels.load, faintest.load)))
