"""The guard: hops and control state in, findings out. It has no clock and does no I/O."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import msgspec

from flankwatch.guard.alarms import ADVICE, Lesson, Sighting
from flankwatch.guard.call import Call
from flankwatch.guard.cuts import CutFinder, Stretch, WholeCuts
from flankwatch.guard.cycle import Border, Cycle
from flankwatch.guard.expectation import NOTHING
from flankwatch.guard.findings import CallEnded, CutBegan, CutEnded, Fault, Finding, Mounted, SensorChanged
from flankwatch.guard.judge import Judge
from flankwatch.guard.levels import Levels, Pace, powers
from flankwatch.guard.memory import Memory
from flankwatch.guard.sensors import Sensors
from flankwatch.guard.spindle import AT_REST_RPM
from flankwatch.guard.traces import Traces
from flankwatch.views import Trace
from flankwatch_bridge.devices import Acquisition, ControlState, Samples

LONGEST_CALL_S = 3600.0  # a longer one is followed in parts
RESTING_S = 3.0  # with no run state, a spindle at rest for this long has finished its call
STILL_CALLS = 3  # with the spindle at rest, of a tool that has never turned: it is a probe
FRESH_CALLS = 4  # for which a new edge counts as unworn
BATCH_VALUES = 2**16  # few enough to stay in cache


class Guard:
    def __init__(
        self,
        acquisition: Acquisition,
        hop: int,
        mounted: Callable[[int | None], Mounted],
        *,
        learned: Mapping[str, bytes] = {},
        sensitivity: float = 1.0,
        whole_cuts: bool = False,
    ) -> None:
        """With `whole_cuts`, each recording is one cut from its first sample to `end_call`."""
        self._pace = pace = Pace.of(acquisition.rate_hz, hop)
        self._mounted = mounted
        self._sensitivity = sensitivity
        self._sensors = Sensors(acquisition, pace)
        self._setup = round(acquisition.rate_hz), hop, [(each.name, each.unit) for each in acquisition.channels]
        self._memory = Memory(self._describe_setup(), learned)
        self._finder = (WholeCuts if whole_cuts else CutFinder)(pace, self._sensors)
        self._traces = Traces(pace)
        self._in_use = self._sensors.in_use
        self._cycle = Cycle()
        self._batch = max(1, BATCH_VALUES // (hop * len(acquisition.channels)))
        self._resting_steps, self._longest_steps = pace.steps(RESTING_S), pace.steps(LONGEST_CALL_S)
        self._call: Call | None = None
        self._announced: Stretch | None = None
        self._fresh_calls: dict[str, int] = {}  # left, by pocket
        self._still_calls: Counter[str] = Counter()  # by tool type
        self._lost_track = False
        self._resting = 0
        self._hop = self._call_began = 0
        self._in_step: list[Levels] = []
        self._found: list[Finding] = []

    @property
    def learning(self) -> bool:
        return self._call is None or self._call.learning

    @property
    def operation(self) -> str | None:
        """A best guess, until the call has ended."""
        return self._call.operation if self._call else None

    @property
    def typical_so_far(self) -> bool:
        """Whether the running call is of a known operation, and has had no hold, override or alarm."""
        call = self._call
        return bool(call and call.operation and not (call.disturbed or call.raised))

    @property
    def cutting(self) -> bool:
        return self._announced is not None

    @property
    def blind(self) -> str | None:
        """Why nothing can be judged."""
        return self._sensors.blind

    @property
    def idle(self) -> bool:
        running = self._cycle.control.running
        return not self.cutting and (self._finder.at_rest if running is None else not running)

    @property
    def standing_still(self) -> bool:
        return bool(self._call and self._finder.at_rest and self.stands_still(self._call.mounted.tool_type))

    def watch(self, hops: Samples, controls: Sequence[ControlState]) -> list[Finding]:
        """`hops` is shaped (hops, samples, channels), with a control state for each."""
        sensors, cycle, first = self._sensors, self._cycle, self._hop
        while (done := self._hop - first) < len(hops):
            batch, has_offset = slice(done, done + self._batch), sensors.has_offset
            for waves, slices, whole, control in zip(*powers(hops[batch], has_offset), controls[batch], strict=True):
                if control is not cycle.control:
                    self._follow_control(control)
                sensors.recent.append(waves)
                sensors.slices.append(slices)
                if not math.isfinite(sum(whole)):
                    self._sensors_changed(sensors.drop_non_finite(self._hop, whole))
                self._take(sensors.levels(whole, control))
                if sensors.has_offset is not has_offset:
                    break  # a channel has a new role, so the rest of the batch must be read again
        return self._take_found()

    def end_call(self) -> list[Finding]:
        """The signal ended in good order."""
        self._end_call(Border.STOPPED)
        self._finder.restart()
        return self._take_found()

    def gap(self) -> list[Finding]:
        """Samples were lost: close what is open, with no alarm and nothing taught."""
        self._end_call(Border.UNSEEN)
        self._sensors.recent.clear()
        return self._take_found()

    def new_edge(self, mounted: Mounted) -> None:
        self._fresh_calls[mounted.pocket] = FRESH_CALLS
        if self._call and self._call.mounted.pocket == mounted.pocket:
            self._call.mounted = mounted
            self._call.disturbed |= self._call.ran()

    def forgive(self, lesson: bytes) -> None:
        """Widen the limit that raised a false alarm, for that operation alone and at most twofold."""
        taught = msgspec.json.decode(lesson, type=Lesson)
        repertoire = self._call.repertoire if self._call else None
        if repertoire is None or (repertoire.program, repertoire.tool_type) != (taught.program, taught.tool_type):
            repertoire = self._memory.recall(taught.program, taught.tool_type)
        repertoire.ease(taught.envelope, taught.kind, taught.margin)
        self._memory.keep(repertoire)

    def take_learned(self) -> dict[str, bytes | None]:
        """The documents that changed since the last take. None means: delete it."""
        return self._memory.take_changed()

    def progress(self, tool_type: str) -> float:
        return self._memory.progress(tool_type)

    def stands_still(self, tool_type: str) -> bool:
        """Whether programs call this tool and never turn it, so that there is nothing to learn or to watch."""
        return self._still_calls[tool_type] >= STILL_CALLS and not self.progress(tool_type)

    def traces(self, seconds: float) -> tuple[Trace, ...]:
        return self._traces.last(seconds, self._sensors.gauges)

    def _describe_setup(self) -> str:
        return repr((*self._setup, [role.value for role in self._sensors.roles]))

    def _take_found(self) -> list[Finding]:
        found, self._found = self._found, []
        return found

    def _follow_control(self, control: ControlState) -> None:
        before, border = self._cycle.control, self._cycle.follow(control)
        self._finder.reported.told(self._hop, before.rpm, self._cycle.control.rpm)
        if border:
            self._end_call(border)

    def _take(self, levels: Levels) -> None:
        call, sensors, rpm = self._call or self._begin_call(), self._sensors, self._cycle.control.rpm
        self._hop += 1
        if self._finder.stretch and (sighting := call.judge.hop(levels, rpm)):
            self._raise(call, sighting)
        self._in_step.append(levels)
        if not self._hop % self._pace.step_hops:
            self._step(call, self._hop // self._pace.step_hops - 1)
        if not self._hop % sensors.look_hops and len(sensors.recent) == sensors.look_hops:
            turning = None if rpm is None else rpm > AT_REST_RPM and self._finder.steady
            self._sensors_changed(sensors.look(self._hop - 1, turning))
            if sensors.recast():
                self._end_call(Border.UNSEEN)
                self._memory.change_setup(self._describe_setup())

    def _step(self, call: Call, step: int) -> None:
        vibrations, loads = zip(*self._in_step, strict=True)
        self._in_step.clear()
        means = Levels(sum(vibrations) / len(loads), sum(loads) / len(loads))
        peaks = Levels(max(vibrations), max(loads))
        finder, control = self._finder, self._cycle.control
        stretch = finder.stretch
        finder.step(step, Levels(sorted(vibrations)[len(loads) // 2], means.load), control.rpm)  # knocks aside
        self._traces.add(step, peaks, finder.idle, call.judge.expected if stretch else NOTHING)
        stretch = stretch or finder.stretch
        if stretch and stretch.confirmed and not self._announced:
            self._announced, self._cycle.restarting = stretch, False
            self._found.append(CutBegan(max(stretch.start * self._pace.step_hops, self._call_began), call.mounted))
        call.half_blind |= self._sensors.half_blind
        if sighting := call.step(step, means, peaks, finder, control):
            self._raise(call, sighting)
        self._resting = self._resting + 1 if finder.at_rest and control.running is None else 0
        if self._announced and finder.stretch is None:
            self._end_cut()
            if not call.numbered:
                self._end_call(Border.STOPPED)
        elif self._resting == self._resting_steps or call.record.steps >= self._longest_steps:
            self._end_call(Border.STOPPED)

    def _begin_call(self) -> Call:
        control = self._cycle.control
        mounted = self._mounted(control.tool_number)
        repertoire = self._memory.recall(control.program, mounted.tool_type)
        judge = Judge(repertoire, self._sensors, self._finder, self._pace, self._sensitivity)
        self._call = call = Call(mounted, repertoire, judge, self._pace, numbered=control.tool_number is not None)
        call.may_cut_air = self._cycle.restarting
        call.disturbed = self._lost_track and (control.rpm or 0) > AT_REST_RPM  # its beginning went unseen
        self._lost_track, self._call_began = False, self._hop
        self._finder.begin_call(repertoire.idle)
        return call

    def _end_cut(self) -> None:
        if self._announced:
            end = self._announced.end * self._pace.step_hops
            cut_short = self._hop - end < self._pace.step_hops
            self._found.append(CutEnded(self._hop if cut_short else end))
            self._announced = None

    def _end_call(self, border: Border) -> None:
        call, self._call = self._call, None
        self._end_cut()
        self._finder.end_call()
        if border is Border.UNSEEN:
            self._finder.restart()
            self._cycle.restarting = self._lost_track = True
        if call is None:
            return
        call.close_stretch()
        if not call.ran():
            self._still_calls[call.mounted.tool_type] += border is Border.COMPLETED and not call.record.turning_s
            return
        run = call.finish()
        if border is Border.UNSEEN:
            call.disturbed = True
        elif sighting := call.review(run, completed=border is Border.COMPLETED):
            self._raise(call, sighting)
        fresh_calls = self._fresh_calls.pop(call.mounted.pocket, 0)
        if fresh_calls > 1:
            self._fresh_calls[call.mounted.pocket] = fresh_calls - 1
        typical = call.teach(run, fresh=fresh_calls > 0)
        self._memory.keep(call.repertoire)
        too_light = not run.rows.size and (typical or not (call.disturbed or call.record.calm))
        self._found.append(CallEnded(call.mounted, call.operation, typical, too_light))

    def _sensors_changed(self, changes: list[SensorChanged]) -> None:
        self._found += changes
        if self._call and (self._sensors.in_use != self._in_use or self._sensors.blind):
            self._call.disturbed = True
            self._call.judge.distrust()
        self._in_use = self._sensors.in_use

    def _raise(self, call: Call, sighting: Sighting) -> None:
        kind = sighting.kind
        if kind in call.raised or "breakage" in call.raised or not self._sensors.sound(self._finder.idle):
            return
        call.raised.add(kind)
        lesson = msgspec.json.encode(call.lesson(sighting))
        self._found.append(
            Fault(self._hop - 1, call.mounted, call.operation, kind, sighting.seen, ADVICE[kind], lesson)
        )
