"""What the monitor's state comes to: the status of each tool and of the machine. Changes nothing."""

import math

from flankwatch.events import AlarmEvent
from flankwatch.monitor.alarms import Alarms
from flankwatch.monitor.edge import Edge
from flankwatch.monitor.magazine import Magazine
from flankwatch.monitor.programs import Programs
from flankwatch.monitor.stream import Stream
from flankwatch.status import URGENCY, Status, Verdict, most_urgent
from flankwatch.views import Health, ToolView
from flankwatch.wear import Cut
from flankwatch.wear.levels import CONDITION
from flankwatch_bridge.devices import Acquisition, ControlState

NO_TOOL = "The control does not say which tool is in the spindle, so its cuts cannot be judged."
STILL = Status.IDLE, "This tool works with the spindle at rest, so there is nothing to watch."


class Outlook:
    def __init__(self, magazine: Magazine, alarms: Alarms, programs: Programs) -> None:
        self._magazine = magazine
        self._alarms = alarms
        self._programs = programs
        self.stream: Stream | None = None

    @property
    def acquisition(self) -> Acquisition | None:
        return self.stream.acquisition if self.stream else None

    @property
    def control(self) -> ControlState:
        return self.stream.control if self.stream else ControlState()

    @property
    def pocket(self) -> str | None:
        """In the spindle."""
        return self._magazine.pocket(self.control.tool_number)

    @property
    def tool(self) -> str | None:
        edge = self._magazine.edges.get(self.pocket or "")
        return edge.tool if edge else None

    def alarms(self) -> tuple[AlarmEvent, ...]:
        return tuple(self._alarms.open())

    def channels(self) -> list[Health]:
        if self.stream is None:
            return []
        troubles = self.stream.troubles
        names = self.stream.acquisition.names
        return [Health("sensor", name, name not in troubles, troubles.get(name, "Working.")) for name in names]

    def of_tools(self) -> list[Verdict]:
        """A worn drill does not turn green by leaving the spindle: every tool of the program counts."""
        pockets, edges = self._programs.pockets(), self._magazine.edges.values()
        used = (edge for edge in edges if pockets is None or edge.pocket in pockets or edge.pocket == self.pocket)
        return [*self._alarms.verdicts(), *(trouble for edge in used if (trouble := edge.trouble()))]

    def of_signals(self) -> Verdict:
        if self.stream is None:
            return Status.BLIND, "No signal has arrived yet."
        guard = self.stream.guard
        if guard.blind:
            return Status.BLIND, guard.blind
        may_cut = guard.cutting or (self.control.tool_number != 0 and self.control.running is not False)
        if self.pocket is None and may_cut:
            return Status.BLIND, NO_TOOL
        if self.stream.troubles:
            return Status.WARNING, next(iter(self.stream.troubles.values()))
        if self.pocket is None:
            return Status.IDLE, "No tool is in the spindle."
        if guard.idle:
            return Status.IDLE, "No program is running."
        if (guard.operation or self.pocket) in self._magazine.accepted:
            return Status.IDLE, f"{guard.operation or self.pocket} is accepted as unmonitored."
        if guard.standing_still:
            return STILL
        if guard.learning:
            return Status.LEARNING, f"Learning {guard.operation or self.pocket}."
        return Status.OK, "All is as expected."

    def of_cut(self, edge: Edge, cut: Cut) -> Status:
        verdicts = [self._of_edge(edge)]
        if not any(math.isfinite(value) for name, value in cut.features.items() if not name.startswith(CONDITION)):
            verdicts.append((Status.BLIND, "The cut has no features."))
        if self.stream:
            verdicts += [(Status.WARNING, trouble) for trouble in self.stream.troubles.values()]
        return most_urgent(verdicts)[0]

    def tools(self) -> tuple[ToolView, ...]:
        """The most urgent first."""
        return tuple(sorted(map(self._view, self._magazine.edges.values()), key=_urgency))

    def _stands_still(self, edge: Edge) -> bool:
        return self.stream is not None and self.stream.guard.stands_still(edge.tool_type)

    def _learning(self, edge: Edge) -> float:
        return self.stream.guard.progress(edge.tool_type) if self.stream and not self._stands_still(edge) else 1.0

    def _of_edge(self, edge: Edge) -> Verdict:
        calm = (Status.LEARNING, "Learning its cuts.") if self._learning(edge) < 1 else (Status.OK, "As expected.")
        calm = STILL if self._stands_still(edge) else calm
        return most_urgent([*self._alarms.verdicts(edge.tool), edge.trouble() or calm])

    def _view(self, edge: Edge) -> ToolView:
        status, reason = self._of_edge(edge)
        return ToolView(
            tool=edge.tool,
            pocket=edge.pocket,
            tool_type=edge.tool_type,
            edge_number=edge.number,
            confirmed_new=edge.confirmed_new,
            status=status,
            reason=reason,
            cuts=edge.cuts,
            cutting_s=edge.cutting_s,
            learning=self._learning(edge),
            estimate=edge.estimate,
            trend=edge.trend.ratio,
            seconds_per_cut=edge.cutting_s / edge.cuts if edge.cuts else None,
            cuts_per_part=self._programs.cuts_per_part(edge.pocket),
            maybe_changed=edge.fell_back is not None,
            too_light=tuple(edge.too_light),
        )


def _urgency(view: ToolView) -> tuple[int, float, int, str]:
    safe_cuts = view.estimate.rul_safe_cuts
    left = math.inf if safe_cuts is None else safe_cuts / (view.cuts_per_part or 1)
    return URGENCY[view.status], left, len(view.pocket), view.pocket
