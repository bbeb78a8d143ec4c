"""Keeps each edge's estimate: from its type's bundle where there is one, or else from experience."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from flankwatch.events import CutEvent, Estimate, Event, MeasurementEvent
from flankwatch.features import named_values
from flankwatch.monitor.edge import Edge
from flankwatch.monitor.experience import Experience, life_from_wear
from flankwatch.monitor.journal import Journal
from flankwatch.wear import Bundle, BundleError, Cut, Tracker

ANY_TYPE = "*"
Followed = tuple[Tracker, Estimate]


@dataclass(frozen=True)
class CatchUp:
    """An edge whose past its type's bundle has not seen. `follow` is slow, and needs nothing of the monitor."""

    tool: str
    confirmed_new: bool
    revision: int
    bundle: Bundle
    limit_um: float

    def follow(self, history: Sequence[Event], so_far: Followed | None = None) -> Followed:
        """Replay its stored cuts and measurements, or those that came after `so_far`."""
        # The disk cap may have taken its first cuts, and with them what it looked like when fresh.
        from_new = self.confirmed_new and any(isinstance(event, CutEvent) and event.cut == 1 for event in history)
        tracker, estimate = so_far or (Tracker(self.bundle, confirmed_new=from_new), Estimate())
        for event in history:
            if isinstance(event, MeasurementEvent):
                estimate = tracker.measure(event.wear_um, self.limit_um)
            elif isinstance(event, CutEvent):
                estimate = tracker.update(_cut_of(event))
        return tracker, estimate


def _cut_of(event: CutEvent) -> Cut:
    features = named_values(event.signals) if event.signals else {}
    return Cut(
        features,
        event.signals,
        event.seconds,
        event.operation,
        event.process_position,
        event.process_delta,
        event.typical,
    )


class Forecasts:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._experience = journal.recall("type", Experience)
        self._trackers: dict[str, Tracker] = {}
        self.bundles: Mapping[str, Bundle] = {}  # by tool type

    def attach(self, edge: Edge) -> None:
        """Give an edge its type's bundle. One that must catch up first keeps its old tracker until then."""
        bundle = self._bundle(edge)
        if bundle is None:
            self._trackers.pop(edge.tool, None)
            return
        if edge.revision == 0:
            edge.bundle = bundle.identity
        if edge.bundle == bundle.identity:
            try:
                self._trackers[edge.tool] = Tracker(bundle, edge.tracker, confirmed_new=edge.confirmed_new)
            except BundleError:  # its state is damaged, or another release's: catch up from the stored cuts
                edge.bundle = edge.tracker = None

    def catch_up(self, edge: Edge, limit_um: float) -> CatchUp | None:
        bundle = self._bundle(edge)
        if bundle is None or bundle.identity == edge.bundle:
            return None
        return CatchUp(edge.tool, edge.confirmed_new, edge.revision, bundle, limit_um)

    def adopt(self, edge: Edge, bundle: Bundle, followed: Followed) -> None:
        tracker, estimate = followed
        self._trackers[edge.tool] = tracker
        edge.bundle, edge.tracker, edge.estimate = bundle.identity, tracker.dump(), estimate
        edge.spent |= not edge.covers_next_call

    def after_cut(self, edge: Edge, cut: Cut, limit_um: float) -> None:
        tracker = self._trackers.get(edge.tool)
        self._settle(edge, tracker.update(cut) if tracker else self._without_bundle(edge, cut.caution, limit_um))

    def after_measurement(self, edge: Edge, wear_um: float, limit_um: float) -> None:
        if bundle := self._bundle(edge):
            limit_um = bundle.view.wear_limit_um or limit_um
        edge.spent = wear_um >= limit_um
        if tracker := self._trackers.get(edge.tool):
            estimate = tracker.measure(wear_um, limit_um)
        else:
            estimate = self._without_bundle(edge, Cut({}).caution, limit_um)
        self._settle(edge, replace(estimate, wear_um=wear_um))

    def retire(self, edge: Edge, life_s: float, worn: bool) -> None:
        self._trackers.pop(edge.tool, None)
        if life_s > 0:
            experience = self._experience.setdefault(edge.tool_type, Experience())
            experience.add(life_s, whole=worn and edge.confirmed_new)
            self._journal.save("type", edge.tool_type, experience)

    def merge(self, old_type: str, new_type: str) -> None:
        if old := self._experience.pop(old_type, None):
            new = self._experience.setdefault(new_type, Experience())
            new.worn_s += old.worn_s
            new.at_least_s += old.at_least_s
            self._journal.save_encoded("type", old_type, None)
            self._journal.save("type", new_type, new)

    def _bundle(self, edge: Edge) -> Bundle | None:
        return self.bundles.get(edge.tool_type) or self.bundles.get(ANY_TYPE)

    def _settle(self, edge: Edge, estimate: Estimate) -> None:
        edge.estimate = estimate
        edge.revision += 1
        if tracker := self._trackers.get(edge.tool):
            edge.tracker = tracker.dump()
        else:
            edge.bundle = edge.tracker = None
        trusted = bool(tracker or edge.measured) or self._experience.get(edge.tool_type, Experience()).trusted
        edge.spent |= trusted and not edge.covers_next_call

    def _without_bundle(self, edge: Edge, caution: float, limit_um: float) -> Estimate:
        life = self._experience.get(edge.tool_type, Experience()).life()
        if edge.measured:
            life = life_from_wear(edge.measured, limit_um, edge.confirmed_new, life)
        if life is None or edge.cutting_s <= 0:
            return Estimate()
        return life.estimate(edge.cutting_s, edge.cutting_s / edge.cuts, caution)
