"""One edge's estimate, cut by cut. It uses only the cuts so far."""

import math

import numpy as np

from flankwatch.events import Estimate
from flankwatch.wear.arrays import Array, along
from flankwatch.wear.bundle import Bundle
from flankwatch.wear.clusters import with_clusters
from flankwatch.wear.cut import Cut
from flankwatch.wear.levels import Inputs
from flankwatch.wear.life import life_left, steady_share
from flankwatch.wear.manifest import LIFE_TREES, WEAR_TREES
from flankwatch.wear.path import SETTLING_CUTS, follow
from flankwatch.wear.patterns import read_pattern, stage_pull
from flankwatch.wear.readings import age_step, read_gauge, read_wear
from flankwatch.wear.state import MOSTLY_BLIND, EdgeState, Measurement, decode_state, encode_state

SEEN_WELL = 0.1  # at most this share of what the models read is missing
LEAST_GROWTH = 0.25  # wear per age after a measurement, however still the signals stand
LASTING_OFFSET, FADING_AGE = 0.5, 0.3  # part of what a measurement corrects is passing, and fades over this age


class Tracker:
    def __init__(self, bundle: Bundle, state: bytes | None = None, *, confirmed_new: bool = True) -> None:
        """`state` is from `dump` with the same bundle. An edge not confirmed new may be part-worn."""
        self._bundle = bundle
        self._manifest = bundle.manifest
        if state is None:
            self._edge = EdgeState(bundle=bundle.identity, began_new=confirmed_new, levels=bundle.levels.start())
        else:
            self._edge = decode_state(state, bundle.identity)

    def update(self, cut: Cut) -> Estimate:
        edge, levels = self._edge, self._bundle.levels
        step = age_step(self._manifest.clock, cut)
        edge.cuts += 1
        edge.spent += step
        edge.longest_step = max(edge.longest_step, step)
        edge.seconds += cut.seconds or self._manifest.clock.usual_s or 0.0
        edge.caution = cut.caution

        values = levels.values(with_clusters(cut, self._manifest.clusters) if cut.typical else {})
        missing = float(self._bundle.reliance @ np.isnan(values))
        # One blank cut among good ones costs little: the smoothed levels still stand.
        gain = min(max(step / self._manifest.scaling.smoothing_age, 0.25), 1.0)
        edge.blindness = min(missing, edge.blindness + gain * (missing - edge.blindness))
        edge.unfamiliar = missing < 1 and levels.unfamiliar(values, cut.operation)
        levels.advance(edge.levels, values, cut.operation, age=edge.spent, step=step, began_new=edge.began_new)

        chances: dict[str, Array] = {}
        if missing < MOSTLY_BLIND:
            edge.seen_cuts += 1
            chances = self._recognise(step)
        self._wear_on(step, unsure=max(missing, edge.unfamiliar))
        pull = 0.0
        if "stage" in chances and not edge.measurement:
            pull = stage_pull(self._manifest.patterns["stage"], chances["stage"], edge.wear, self._manifest.stage_pull)
        edge.shown_wear = max(edge.shown_wear, edge.wear + pull)
        if "rate" in chances:
            edge.rate = int(chances["rate"].argmax()) + 1
        follow(edge.path, self._manifest.paths, (self._stage(), edge.rate), edge.wear, edge.head_start + edge.spent)
        return self._estimate()

    def measure(self, wear_um: float, limit_um: float) -> Estimate:
        """Take a wear measured after the latest cut, or before any. `limit_um` serves if the bundle has none."""
        edge, own_limit_um = self._edge, self._manifest.wear_limit_um
        edge.wear = edge.shown_wear = wear_um / own_limit_um if own_limit_um else steady_share(wear_um, limit_um)
        if not edge.seen_cuts:  # there is no reading to correct yet, but the wear tells how old the edge is
            edge.head_start = max(float(along(self._manifest.life.used_by_wear, edge.wear)) - edge.spent, 0.0)
            edge.began_new = edge.began_new and edge.head_start < self._manifest.scaling.reference_age
            edge.signal_wear = edge.wear
        edge.measurement = Measurement(edge.wear, edge.spent, edge.wear - edge.signal_wear)
        edge.path.walk.state = edge.path.stage_began_age = None  # a correction is no move of the tool's
        return self._estimate()

    def dump(self) -> bytes:
        return encode_state(self._edge)

    def _inputs(self, *, smooth: bool = True) -> Inputs:
        return self._bundle.levels.inputs(self._edge.levels.row(smooth=smooth)[None], np.array([self._edge.age]))

    def _recognise(self, step: float) -> dict[str, Array]:
        """Read the pace, and each pattern's probabilities, from a cut that could be seen."""
        edge, manifest = self._edge, self._manifest
        latest = self._inputs(smooth=False)
        if not edge.began_new and not edge.measurement:
            # Each cut adds to the evidence of how old the edge was when it was first seen.
            used = read_gauge(manifest.life.used_by_signals, self._inputs()).item()
            edge.head_start += (float(np.clip(used - edge.spent, 0.0, 1.0)) - edge.head_start) / edge.seen_cuts
        if manifest.paths.readable and edge.spent > manifest.scaling.reference_age:
            fastest = float(along(manifest.paths.fastest_pace, edge.wear))
            edge.path.haste.step(read_gauge(manifest.paths.progress, latest).item(), step, fastest)
        return {
            name: read_pattern(pattern, self._bundle.models, latest, step, manifest.clock.usual_step, edge.memory)
            for name, pattern in manifest.patterns.items()
        }

    def _wear_on(self, step: float, unsure: float) -> None:
        """Wear never falls, and as far as the signals are missing or strange it grows at least as with cutting time."""
        edge, model = self._edge, self._manifest.wear
        reading = read_wear(model, self._bundle.models[WEAR_TREES], self._inputs()).item()
        unseen = 0.0
        if unsure:
            ages = np.array([max(edge.age - step, 0.0), edge.age])
            before_and_after = self._bundle.levels.inputs(np.tile(edge.levels.row(smooth=True), (2, 1)), ages)
            unseen = unsure * max(np.diff(read_gauge(model.by_time, before_and_after)).item(), LEAST_GROWTH * step)
        edge.signal_wear = max(reading, edge.signal_wear + unseen)
        if measured := edge.measurement:
            since = edge.spent - measured.spent
            offset = measured.offset * (LASTING_OFFSET + (1 - LASTING_OFFSET) * math.exp(-since / FADING_AGE))
            edge.wear = max(edge.signal_wear + offset, edge.wear + LEAST_GROWTH * step)
        else:
            edge.wear = edge.signal_wear

    def _stage(self) -> int:
        return int(np.digitize(self._edge.shown_wear, self._manifest.stage_borders)) + 1

    def _estimate(self) -> Estimate:
        edge, manifest = self._edge, self._manifest
        left = life_left(manifest.life, self._bundle.models[LIFE_TREES], self._inputs(), edge)
        if edge.blindness <= SEEN_WELL and not edge.unfamiliar:
            edge.foreseen_end = edge.age + left.likely
        step = edge.spent / edge.cuts if edge.spent else manifest.clock.usual_step
        cut_s = edge.seconds / edge.cuts if edge.cuts else manifest.clock.usual_s
        cuts_left = round(left.likely / step)
        # The next cut may be the longest kind, and the safe life must cover it.
        reserve_cuts = math.ceil((left.likely - left.safe) / step) + max(round(edge.longest_step / step) - 1, 0)
        judged = manifest.paths.readable and edge.seen_cuts >= SETTLING_CUTS and edge.blindness < MOSTLY_BLIND
        return Estimate(
            wear_um=manifest.wear_limit_um and round(edge.shown_wear * manifest.wear_limit_um, 1),
            stage=self._stage(),
            rate=edge.path.walk.state[1] if edge.path.walk.state else edge.rate,
            rul_cuts=cuts_left,
            rul_low_cuts=round(left.low / step),
            rul_high_cuts=round(left.high / step),
            rul_safe_cuts=max(cuts_left - reserve_cuts, 0),
            rul_s=round(left.likely / step * cut_s, 1) if cut_s else None,
            life_used=round(edge.age / (edge.age + left.likely), 3) if left.likely else 1.0,
            path="abnormal" if edge.path.reason else "normal" if judged else "unknown",
            path_reason=edge.path.reason,
            unfamiliar=edge.unfamiliar,
        )
