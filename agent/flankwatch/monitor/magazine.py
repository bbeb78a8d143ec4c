"""The edge in each pocket, and its life cycle."""

import dataclasses
from collections.abc import Mapping

from msgspec.structs import replace

from flankwatch.events import EdgeEvent, End, MeasurementEvent, NoticeEvent
from flankwatch.monitor.edge import Edge
from flankwatch.monitor.forecasts import CatchUp, Forecasts
from flankwatch.monitor.journal import Journal
from flankwatch.monitor.settings import MonitorSettings, pocket_name
from flankwatch.orders import OrderRefusedError
from flankwatch.wear import Bundle, Cut

LATE_SHARE = 0.1  # of the old edge's cuts; a change confirmed later than this leaves a part-worn edge


class Magazine:
    def __init__(self, journal: Journal, settings: MonitorSettings) -> None:
        self._journal = journal
        self.settings = settings
        self.edges = journal.recall("edge", Edge)  # by pocket
        self.forecasts = Forecasts(journal)
        self.accepted = set(journal.recall("accepted", bool))  # operations known to be too light to see
        self._only: str | None = None

    def configure(self, settings: MonitorSettings, bundles: Mapping[str, Bundle]) -> None:
        self.settings, self.forecasts.bundles = settings, bundles
        for edge in self.edges.values():
            if (tool_type := settings.tool_type(edge.pocket)) != edge.tool_type:
                if edge.tool_type == edge.pocket:  # the pocket has been given a name, and brings its history along
                    self.forecasts.merge(edge.tool_type, tool_type)
                edge.tool_type = tool_type
                self.save(edge)
            self.forecasts.attach(edge)

    def forget_levels(self) -> None:
        """Other sensors read other levels, so each trend goes on from where it stands."""
        for edge in self.edges.values():
            edge.trend.references.clear()
            self.save(edge)

    def mount(self, tool: str) -> None:
        """From now on the only tool is this new edge, in a pocket of its own name."""
        self._only = tool
        self._fit(tool, tool, 1, confirmed_new=True)

    def pocket(self, tool_number: int | None) -> str | None:
        number = tool_number or self.settings.fixed_tool
        return self._only or (pocket_name(number) if number else None)

    def in_pocket(self, pocket: str, *, confirmed_new: bool = False) -> Edge:
        """An edge found in place may be part-worn, as every tool is on installation day."""
        if pocket not in self.edges:
            edge = self._fit(pocket, self._journal.identity(f"{pocket}.1"), 1, confirmed_new=confirmed_new)
            self._journal.report(_announcement(edge))
        return self.edges[pocket]

    def find(self, tool: str) -> Edge:
        for edge in self.edges.values():
            if edge.tool == tool:
                return edge
        raise OrderRefusedError(f"The edge {tool} is not in the magazine. It may have been changed already.")

    def save(self, edge: Edge) -> None:
        self._journal.save("edge", edge.pocket, edge)

    def add_cut(self, edge: Edge, cut: Cut) -> Cut:
        """Gives the cut as it was judged, with its operation's settings."""
        chosen = self.settings.operation(cut.operation)
        cut = dataclasses.replace(
            cut,
            process_position=cut.process_position or chosen.process_position,
            process_delta=cut.process_delta or chosen.process_delta,
        )
        before = edge.now
        edge.cuts += 1
        edge.cutting_s += cut.seconds or 0.0
        if cut.typical:
            edge.follow_trend(cut, before)
        self.forecasts.after_cut(edge, cut, self._limit_um(edge))
        self.save(edge)
        return cut

    def catch_up(self, edge: Edge) -> CatchUp | None:
        return self.forecasts.catch_up(edge, self._limit_um(edge))

    def measure(self, edge: Edge, wear_um: float) -> None:
        edge.measured = [*edge.measured[:1], (edge.cutting_s, wear_um)]
        self.forecasts.after_measurement(edge, wear_um, self._limit_um(edge))
        self.save(edge)
        self._journal.report(MeasurementEvent(tool=edge.tool, cut=edge.cuts, wear_um=wear_um))

    def note_visibility(self, edge: Edge, operation: str, too_light: bool) -> None:
        known = operation in edge.too_light or operation in self.accepted
        if too_light and not known:
            edge.too_light.append(operation)
            message = f"No cut could be told from idling in {operation}, so {edge.pocket} is not monitored there."
            self._journal.report(NoticeEvent(kind="too_light", subject=operation, message=message, tool=edge.tool))
        elif known and not too_light:
            edge.too_light = [other for other in edge.too_light if other != operation]
            self.accepted.discard(operation)
            self._journal.save_encoded("accepted", operation, None)

    def accept(self, operation: str) -> None:
        edges = [edge for edge in self.edges.values() if operation in edge.too_light]
        if not edges:
            raise OrderRefusedError(f"{operation} is not among the operations that are too light to see.")
        for edge in edges:
            edge.too_light.remove(operation)
            self.save(edge)
        self.accepted.add(operation)
        self._journal.save("accepted", operation, True)
        message = f"{operation} was accepted as unmonitored."
        self._journal.report(NoticeEvent(kind="unmonitored", subject=operation, message=message))

    def keep(self, edge: Edge) -> None:
        edge.fell_back = None
        edge.trend.recent = edge.trend.recent[-2:]  # the levels before the drop would raise the question again
        self.save(edge)

    def change(self, old: Edge, end: End) -> Edge:
        ended = old.fell_back.at if old.fell_back else old.now
        self.forecasts.retire(old, ended.cutting_s, worn=end == "worn")
        number = old.number + 1
        in_time = old.cuts - ended.cuts <= LATE_SHARE * ended.cuts
        new = self._fit(old.pocket, self._journal.identity(f"{old.pocket}.{number}"), number, confirmed_new=in_time)
        new.recent_calls, new.too_light = old.recent_calls, old.too_light
        self.save(new)
        self._journal.report(
            replace(
                _announcement(new),
                previous=old.tool,
                previous_end=end,
                previous_life_used=old.estimate.life_used,
                previous_cuts=ended.cuts,
            )
        )
        return new

    def _fit(self, pocket: str, tool: str, number: int, *, confirmed_new: bool) -> Edge:
        tool_type = self.settings.tool_type(pocket)
        edge = Edge(tool=tool, pocket=pocket, tool_type=tool_type, number=number, confirmed_new=confirmed_new)
        self.edges[pocket] = edge
        self.forecasts.attach(edge)
        self.save(edge)
        return edge

    def _limit_um(self, edge: Edge) -> float:
        return self.settings.tool(edge.tool_type).wear_limit_um


def _announcement(edge: Edge) -> EdgeEvent:
    return EdgeEvent(tool=edge.tool, pocket=edge.pocket, tool_type=edge.tool_type, confirmed_new=edge.confirmed_new)
