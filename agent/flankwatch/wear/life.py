"""An edge's remaining life as a range, and the part of it that is safe to use."""

from dataclasses import dataclass

import numpy as np

from flankwatch.wear.arrays import Predict, along
from flankwatch.wear.cut import DEFAULT_CAUTION
from flankwatch.wear.levels import Inputs
from flankwatch.wear.manifest import LifeModel
from flankwatch.wear.readings import EVEN_CAUTION, INTERVAL, life_bound, life_by_wear, life_opinions, life_tree_rows
from flankwatch.wear.state import MOSTLY_BLIND, EdgeState

WIDER = 0.5  # for each reason to doubt: missing features, an unknown start, an unfamiliar cut
# Wear can stand still for half a life, so it says little of life until it nears the limit. A measurement shifts the
# estimate a little, and what the wear curve alone would say sets only wide bounds.
MEASURED_SHIFT = 0.3
LEAST_OF_CURVE, MOST_OF_CURVE = 0.4, 3.0
RUN_IN_SHARE = 0.25  # of the wear limit, gone in an edge's first moments


@dataclass(frozen=True)
class LifeLeft:
    """In typical lives."""

    likely: float
    low: float
    high: float
    safe: float


def steady_share(wear_um: float, limit_um: float) -> float:
    """The share of life used, where no wear curve has been learned: run-in, and then steady wear."""
    return max(wear_um / limit_um - RUN_IN_SHARE, 0) / (1 - RUN_IN_SHARE)


def life_left(model: LifeModel, trees: Predict, inputs: Inputs, edge: EdgeState) -> LifeLeft:
    if edge.measurement and edge.measurement.wear >= 1:
        return LifeLeft(0.0, 0.0, 0.0, 0.0)
    likely = _likely(model, trees, inputs, edge)

    def bound(caution: float, doubts: float) -> float:
        width = 1 + WIDER * doubts
        return float(life_bound(width * model.end_error, width * model.start_error, likely, caution))

    lasting_doubts = edge.blindness + (not edge.began_new and not edge.measurement)
    low, high = (bound(caution, lasting_doubts + edge.unfamiliar) for caution in INTERVAL)
    if not likely:
        return LifeLeft(0.0, 0.0, high, 0.0)
    # The trees know where in a life the process-aware loss calls for care; held-out errors set the least margin.
    caution = edge.caution if model.process_loss else DEFAULT_CAUTION
    rows = [life_tree_rows(model, inputs, np.array([edge.signal_wear]), each) for each in (EVEN_CAUTION, caution)]
    even, careful = trees(np.vstack(rows)).ravel().tolist()
    by_trees = max(likely - (1 - edge.blindness) * (even - careful), 0.0)
    return LifeLeft(likely, low, high, min(by_trees, bound(caution, lasting_doubts * (caution > EVEN_CAUTION))))


def _likely(model: LifeModel, trees: Predict, inputs: Inputs, edge: EdgeState) -> float:
    by_signals = (life_opinions(model, trees, inputs, np.array([edge.signal_wear])) @ model.shares).item()
    if edge.path.reason:
        by_signals /= edge.path.haste.lasting_pace
    # Without signals the gauges go stale, and cutting time counts down from the last estimate that had them.
    by_time = (
        float(along(model.left_by_age, edge.age))
        if edge.foreseen_end is None
        else max(edge.foreseen_end - edge.age, 0.0)
    )
    time_share = min(edge.blindness / MOSTLY_BLIND, 1.0)
    likely = (1 - time_share) * by_signals + time_share * by_time
    if edge.unfamiliar:  # strange signals may shorten a life, but not lengthen it
        likely = min(likely, by_time)
    by_wear = life_by_wear(model.used_by_wear, np.array([edge.wear]), inputs.ages).item()
    if edge.measurement:
        likely = max(likely - MEASURED_SHIFT * (edge.wear - edge.signal_wear), LEAST_OF_CURVE * by_wear)
    return min(likely, MOST_OF_CURVE * by_wear)
