from dataclasses import replace

import numpy as np
import pytest

from flankwatch.wear import BundleError, Cut, Tracker, demo_bundle_path, load_bundle
from flankwatch.wear.levels import MAX_OPERATIONS
from flankwatch_training.replay import cut_of
from tests.tools import changed, changed_at, fitted, follow, life, life_error_cuts, usual_bundle, wear_error_um

ROWS = life(85)


@pytest.fixture(scope="module")
def bundle():
    return usual_bundle()


@pytest.fixture(scope="module")
def estimates(bundle):
    return follow(bundle, ROWS)


def scaled(rows, factor):
    return [replace(row, features={name: factor * value for name, value in row.features.items()}) for row in rows]


def width(estimate):
    return estimate.rul_high_cuts - estimate.rul_low_cuts


def test_a_new_tool_is_followed_to_its_end(estimates):
    assert wear_error_um(estimates, ROWS) < 6
    assert life_error_cuts(estimates) < 11  # counting cuts errs by 15
    assert 0.85 * len(ROWS) <= changed_at(estimates) <= len(ROWS)
    assert (np.diff([estimate.wear_um for estimate in estimates]) >= 0).all()
    assert list(dict.fromkeys(estimate.stage for estimate in estimates)) == [1, 2, 3, 4, 5]
    assert estimates[-1].rate > estimates[30].rate
    assert {estimate.path for estimate in estimates[2:]} == {"normal"}
    for estimate in estimates:
        assert estimate.rul_low_cuts <= estimate.rul_cuts <= estimate.rul_high_cuts
        assert not estimate.unfamiliar


@pytest.mark.parametrize("silenced", ["wear.onnx", "life.onnx", "stage.onnx", "rate.onnx"])
def test_each_onnx_model_shapes_the_estimate(bundle, estimates, silenced, monkeypatch):
    model = bundle.models[silenced]
    monkeypatch.setitem(bundle.models, silenced, lambda rows: 0 * model(rows))
    assert follow(bundle, ROWS) != estimates


def test_a_stored_state_resumes_exactly_and_only_with_its_bundle(bundle, estimates):
    state, resumed = None, []
    for row in ROWS:
        tracker = Tracker(bundle, state)
        resumed.append(tracker.update(replace(cut_of(row), seconds=np.float64(10))))
        state = tracker.dump()
    assert resumed == estimates
    with pytest.raises(BundleError, match="another bundle"):
        Tracker(load_bundle(demo_bundle_path()), state)


def test_the_state_stays_bounded_however_many_operations_there_are(bundle):
    tracker, sizes = Tracker(bundle), []
    for number in range(3 * MAX_OPERATIONS):
        tracker.update(replace(cut_of(ROWS[0]), operation=f"op {number:03}"))
        sizes.append(len(tracker.dump()))
    assert sizes[-1] < 1.02 * sizes[MAX_OPERATIONS]


def test_safe_life_falls_as_caution_rises_and_is_the_estimate_at_a_half(bundle):
    processes = [(0.2, 1.0), (0.5, 0.5), (1.0, 0.5), (1.0, 0.1), (1.0, 0.01)]
    runs = [follow(bundle, changed(ROWS, process_position=t, process_delta=delta)) for t, delta in processes]
    safe = np.array([[estimate.rul_safe_cuts for estimate in run] for run in runs])
    assert (np.diff(safe, axis=0) <= 0).all()
    assert (np.diff(safe[:, 20]) < 0).all()
    assert safe[1].tolist() == [estimate.rul_cuts for estimate in runs[3]]


def test_life_is_spent_in_seconds(bundle, estimates):
    halves = follow(bundle, changed([row for row in ROWS[:40] for _ in range(2)], seconds=5.0))
    assert halves[-1].rul_cuts == pytest.approx(2 * estimates[39].rul_cuts, rel=0.1)
    assert halves[-1].rul_s == pytest.approx(estimates[39].rul_s, rel=0.1)


@pytest.mark.parametrize("unusable", [{"features": {}}, {"typical": False}])
def test_without_usable_signals_cutting_time_goes_on_with_a_wider_range(bundle, estimates, unusable):
    tracker = Tracker(bundle)
    seen = follow(bundle, ROWS[:40], tracker)
    unseen = [tracker.update(replace(cut_of(row), **unusable)) for row in ROWS[40:]]
    assert unseen[19].wear_um > seen[-1].wear_um + 15
    assert unseen[19].rul_cuts == pytest.approx(seen[-1].rul_cuts - 20, abs=1)
    assert width(unseen[19]) > 1.2 * width(estimates[59])
    assert unseen[19].path == "unknown"
    assert changed_at(seen + unseen) <= len(ROWS)


def test_a_tool_that_is_never_seen_still_gets_every_figure(bundle):
    first = Tracker(bundle).update(Cut({}))
    assert first.rul_cuts == pytest.approx(100, abs=10)
    assert None not in (first.wear_um, first.stage, first.rate, first.rul_safe_cuts, first.life_used)


def test_one_wild_cut_is_flagged_and_moves_nothing(bundle, estimates):
    run = follow(bundle, ROWS[:40] + scaled(ROWS[40:41], 100) + ROWS[41:])
    assert [cut for cut, estimate in enumerate(run) if estimate.unfamiliar] == [40]
    assert width(run[40]) > 1.2 * width(estimates[40])
    assert run[45].wear_um == pytest.approx(estimates[45].wear_um, abs=2)
    assert "abnormal" not in {estimate.path for estimate in run}


def test_signals_that_fade_to_nothing_do_not_keep_a_tool_young(bundle):
    assert changed_at(follow(bundle, ROWS[:40] + scaled(ROWS[40:] + ROWS[-40:], 0.001))) < 115


def test_fast_wear_in_mid_life_is_abnormal_and_shortens_life(bundle, estimates):
    run = follow(bundle, ROWS[:25] + ROWS[25::4])
    first = next(estimate for estimate in run if estimate.path == "abnormal")
    assert "times as fast" in first.path_reason
    assert first.stage < 5
    assert changed_at(run) <= len(run)
    assert run[33].rul_cuts < 0.8 * estimates[25 + 4 * 8].rul_cuts


def test_a_measured_wear_corrects_the_tool_from_then_on(bundle):
    quiet = [replace(row, wear_um=row.wear_um + 30) for row in ROWS]  # it is more worn than its signals say
    tracker = Tracker(bundle)
    before = follow(bundle, quiet[:40], tracker)[-1]
    after = tracker.measure(quiet[39].wear_um, 300)
    assert after.wear_um == round(quiet[39].wear_um, 1)
    assert after.rul_cuts < before.rul_cuts
    later = follow(bundle, quiet[40:60], tracker)
    assert wear_error_um(later, quiet[40:60]) < 0.4 * wear_error_um(follow(bundle, quiet)[40:60], quiet[40:60])
    assert "abnormal" not in {estimate.path for estimate in later}


def test_a_measurement_overrules_the_signals_either_way(bundle):
    tracker = Tracker(bundle)
    assert follow(bundle, ROWS, tracker)[-1].rul_safe_cuts == 0
    assert tracker.measure(100, 300).rul_safe_cuts > 0
    assert Tracker(bundle).measure(210, 300).rul_high_cuts == 0


def test_zero_measured_on_a_new_edge_does_not_hold_its_wear_down(bundle, estimates):
    tracker = Tracker(bundle)
    tracker.measure(0, 300)
    assert follow(bundle, ROWS, tracker)[-1].wear_um == pytest.approx(estimates[-1].wear_um, abs=2)


def test_an_edge_found_part_worn_is_not_taken_for_new(bundle):
    rest = ROWS[45:]
    found = follow(bundle, rest, Tracker(bundle, confirmed_new=False))
    assert wear_error_um(found, rest) < 0.4 * wear_error_um(follow(bundle, rest), rest)
    assert changed_at(found) <= len(rest)


def test_operations_at_different_levels_feed_one_estimate():
    gains = {"slot": 1.0, "face": 5.0, "finish": 0.2}
    bundle = fitted(*(life(cuts, gains=gains) for cuts in (70, 100, 130)))
    rows = life(85, gains=gains)
    assert wear_error_um(follow(bundle, rows), rows) < 7

    # One that training never saw, first met in mid-life, starts from the wear known then.
    rows = rows[:45] + life(85, gains={"pocket": 30.0})[45:]
    run = follow(bundle, rows)
    assert wear_error_um(run[45:], rows[45:]) < 15
    assert run[45].unfamiliar
    assert "abnormal" not in {estimate.path for estimate in run}
