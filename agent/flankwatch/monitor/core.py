"""The monitor itself: it routes what the stream hears, and what the operator says, to the magazine and the alarms."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import MappingProxyType

from msgspec.structs import asdict

from flankwatch.events import CutEvent, NoticeEvent
from flankwatch.features import SettingsError
from flankwatch.guard import Guard
from flankwatch.guard.findings import CallEnded, Fault, Mounted, SensorChanged
from flankwatch.monitor.alarms import Alarms
from flankwatch.monitor.collector import FinishedCut
from flankwatch.monitor.edge import Edge
from flankwatch.monitor.forecasts import CatchUp, Followed
from flankwatch.monitor.journal import Changes, Journal
from flankwatch.monitor.magazine import Magazine
from flankwatch.monitor.outlook import Outlook
from flankwatch.monitor.programs import Programs, Work
from flankwatch.monitor.settings import MonitorSettings
from flankwatch.monitor.stream import Heard, Stream
from flankwatch.orders import AcceptUnmonitored, Acknowledge, KeepEdge, MeasuredWear, NewEdge, Order
from flankwatch.views import Capture
from flankwatch.wear import Bundle, Cut
from flankwatch_bridge.devices import Acquisition, Block, ControlState
from flankwatch_bridge.errors import FlankwatchError

KEPT_CALLS = 8
UNKNOWN = Mounted("", "The unnamed tool", "")  # the control names none, and none is fixed: nothing is booked to it


class Monitor:
    """After any call, `take` gives what has to be stored, and `outlook` what has to be shown."""

    def __init__(
        self,
        settings: MonitorSettings,
        stored: Mapping[str, bytes] = MappingProxyType({}),
        token: str = "",
        *,
        attended: bool = True,
    ) -> None:
        """Unless `attended`, nobody will acknowledge an alarm, so each ends with its cut and the next one can show."""
        self._attended = attended
        self._journal = Journal(stored, token)
        self._magazine = Magazine(self._journal, settings)
        self._alarms = Alarms(self._journal)
        self._programs = Programs(self._journal)
        self._learned = self._journal.recall_encoded("guard")
        self._call_cuts = 0
        self.outlook = Outlook(self._magazine, self._alarms, self._programs)
        # With the last sensors known, orders reach the guard even if none can be opened now.
        self._sensors = self._journal.recall("sensors", Acquisition).get("acquisition")
        with suppress(SettingsError):  # the configuration has moved on to other sensors
            if self._sensors:
                self.begin(self._sensors)

    def configure(self, settings: MonitorSettings, bundles: Mapping[str, Bundle]) -> None:
        """Set the tool types and their bundles, at any time."""
        self._magazine.configure(settings, bundles)

    def take(self) -> Changes:
        if stream := self.outlook.stream:
            for name, body in stream.guard.take_learned().items():
                self._journal.save_encoded("guard", name, body)
                if body is None:
                    self._learned.pop(name, None)
                else:
                    self._learned[name] = body
        return self._journal.take()

    # Signals

    def begin(self, acquisition: Acquisition, *, whole_cuts: bool = False) -> None:
        """Samples of this kind follow. With `whole_cuts` they are only guarded, and `add_cut` reports each cut."""
        if self.outlook.acquisition == acquisition:
            return
        if self._sensors and self._sensors.simulated != acquisition.simulated:
            made_by = "the simulated mill" if self._sensors.simulated else "real sensors"
            raise FlankwatchError(f"This state holds the tools of {made_by}. Choose another state folder.")
        if self._sensors not in (None, acquisition):
            self._magazine.forget_levels()
        settings = self._magazine.settings
        features = settings.features.resolve(acquisition)
        guard = Guard(
            acquisition,
            features.hop,
            self._mounted,
            learned=self._learned,
            sensitivity=settings.sensitivity,
            whole_cuts=whole_cuts,
        )
        self.outlook.stream = Stream(acquisition, features, guard, collect=not whole_cuts)
        self._sensors = acquisition
        self._journal.save("sensors", "acquisition", acquisition)

    def feed(self, block: Block) -> None:
        stream = self.outlook.stream
        assert stream, "begin() comes first"
        self._hear(stream, stream.feed(block))

    def interrupt(self, *, lost: bool) -> None:
        """Samples were lost, or else the signal ended in good order."""
        self._programs.lose_sight()
        if stream := self.outlook.stream:
            self._hear(stream, stream.interrupt(lost=lost))

    def _mounted(self, tool_number: int | None) -> Mounted:
        pocket = self._magazine.pocket(tool_number)
        return self._magazine.in_pocket(pocket).mounted if pocket else UNKNOWN

    def _hear(self, stream: Stream, heard: Iterable[Heard]) -> None:
        for news in heard:
            match news:
                case ControlState():
                    self._book_unseen(self._programs.follow(news))
                case Capture():
                    self._journal.keep(news)
                case SensorChanged():
                    message = news.trouble or f"{news.channel} is working again."
                    at_s = news.hop * stream.hop_s
                    self._journal.report(NoticeEvent(kind="sensor", subject=news.channel, message=message, at_s=at_s))
                case _ if edge := self._magazine.edges.get(news.mounted.pocket):
                    self._hear_of(edge, stream, news)
                case FinishedCut() if stream.control.tool_number is None:
                    self._book_unseen(self._programs.count_unnamed(news.cut.seconds or 0))

    def _book_unseen(self, unseen: list[Work]) -> None:
        """Tools wear whether or not anybody is watching. These cuts are judged by their time alone."""
        for work in unseen:
            if (edge := self._magazine.edges.get(work.pocket)) and not edge.spent:
                cut = Cut({}, seconds=work.seconds, operation=work.operation, typical=False)
                self._report(edge, self._magazine.add_cut(edge, cut), edge.cuts, None, None)

    def _hear_of(self, edge: Edge, stream: Stream, news: FinishedCut | CallEnded | Fault) -> None:
        match news:
            case FinishedCut():
                self._call_cuts += 1
                self._programs.count(Work(edge.pocket, news.cut.operation, news.cut.seconds or 0))
                self._report(edge, self._magazine.add_cut(edge, news.cut), edge.cuts, news.start_s, news.end_s)
            case Fault():
                if alarm := self._alarms.latch(news, news.hop * stream.hop_s):
                    stream.capture(alarm.alarm, news.hop)
            case CallEnded():
                self._end_call(edge, news)

    def _end_call(self, edge: Edge, call: CallEnded) -> None:
        cuts, self._call_cuts = self._call_cuts, 0
        if not cuts:
            self._programs.count(Work(edge.pocket, call.operation, 0))
        if call.typical:
            edge.recent_calls = [*edge.recent_calls, cuts][-KEPT_CALLS:]
            self._alarms.clear_chatter(edge.tool, call.operation)
        if call.typical or call.too_light:
            self._magazine.note_visibility(edge, call.operation or edge.pocket, call.too_light)
        self._magazine.save(edge)

    # Cuts from a table

    def mount(self, tool: str) -> None:
        """Book all that follows to this new edge, whatever the control says."""
        self._magazine.mount(tool)

    def add_cut(self, tool: str, cut: Cut, number: int) -> None:
        edge = self._magazine.find(tool)
        start_s = edge.cutting_s
        cut = self._magazine.add_cut(edge, cut)
        self._report(edge, cut, number, *((start_s, edge.cutting_s) if cut.seconds else (None, None)))

    def _report(self, edge: Edge, cut: Cut, number: int, start_s: float | None, end_s: float | None) -> None:
        per_part, cuts_left = self._programs.cuts_per_part(edge.pocket), edge.estimate.rul_cuts
        event = CutEvent(
            **asdict(edge.estimate),
            tool=edge.tool,
            cut=number,
            status=self.outlook.of_cut(edge, cut),
            pocket=edge.pocket,
            tool_type=edge.tool_type,
            operation=cut.operation,
            start_s=start_s,
            end_s=end_s,
            seconds=cut.seconds,
            typical=cut.typical,
            rul_parts=cuts_left // per_part if per_part and cuts_left is not None else None,
            trend=edge.trend.ratio,
            process_position=cut.process_position,
            process_delta=cut.process_delta,
            signals=cut.signals,
        )
        self._journal.report(event)
        if not self._attended:
            self._alarms.acknowledge_all(edge.tool)

    # The operator

    def order(self, order: Order) -> None:
        """Raises `OrderRefusedError`, and changes nothing, if the order does not apply."""
        match order:
            case NewEdge():
                self._new_edge(order)
            case KeepEdge():
                self._magazine.keep(self._magazine.find(order.tool))
            case MeasuredWear():
                self._magazine.measure(self._magazine.find(order.tool), order.wear_um)
            case Acknowledge():
                lesson = self._alarms.acknowledge(order.alarm, order.false_alarm)
                if order.false_alarm and (stream := self.outlook.stream):
                    stream.guard.forgive(lesson)
            case AcceptUnmonitored():
                self._magazine.accept(order.operation)

    def _new_edge(self, order: NewEdge) -> None:
        if re.fullmatch(r"T[1-9]\d{0,8}", order.tool) and order.tool not in self._magazine.edges:
            new = self._magazine.in_pocket(order.tool, confirmed_new=True)
        else:
            old = self._magazine.find(order.tool)
            if old.pocket == self.outlook.pocket:
                self.interrupt(lost=True)  # what the call has cut so far belongs to the old edge
            self._alarms.acknowledge_all(old.tool)
            new = self._magazine.change(old, order.end)
        if stream := self.outlook.stream:
            stream.guard.new_edge(new.mounted)

    # A new bundle

    def catch_ups(self) -> list[CatchUp]:
        return [work for edge in self._magazine.edges.values() if (work := self._magazine.catch_up(edge))]

    def adopt(self, work: CatchUp, followed: Followed) -> None:
        """Ignored if the edge has moved on meanwhile: it is then still among the `catch_ups`."""
        for edge in self._magazine.edges.values():
            if self._magazine.catch_up(edge) == work:
                self._magazine.forecasts.adopt(edge, work.bundle, followed)
                self._magazine.save(edge)
