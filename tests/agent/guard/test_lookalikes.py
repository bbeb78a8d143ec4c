"""Ordinary work that looks like a fault, and faults that look like ordinary work."""

from dataclasses import replace

import numpy as np

from benchmarks.guard import URGENT, Score, Trial
from flankwatch.guard.findings import Fault
from flankwatch_bridge.mill import Habits, Operation, Pass, job_shop
from tests.agent.guard.rig import DRILL, POCKET, MillRig, scenario

CORNERS = replace(
    POCKET,
    passes=(
        Pass(2.0, (0.6,) * 14 + (1.4,) * 3 + (0.6,) * 13),
        Pass(2.4, (0.6,) * 22 + (1.3,) * 14),
        Pass(2.0, (0.65,) * 8 + (1.5,) * 12 + (0.65,) * 10),
    ),
)


def test_corners_that_the_program_has_raise_nothing():
    rig = MillRig(scenario(CORNERS)).run(3)
    assert rig.switch_to(scenario(CORNERS, habits=Habits(skip=0.15, new_lot=0.5))).run(50).alarms == []


def test_a_leap_between_the_programs_corners_is_an_overload():
    early = replace(CORNERS.passes[0], seconds=6.0, loads=(0.6,) * 60 + (1.3,) * 30)
    usual = replace(CORNERS.passes[0], seconds=6.0, loads=(0.6,) * 14 + (1.4,) * 3 + (0.6,) * 73)
    rig = MillRig(scenario(replace(POCKET, passes=(usual,)))).run(6)
    assert rig.switch_to(scenario(replace(POCKET, passes=(early,)))).run(1).alarms == ["overload"]


def test_holds_in_a_heavy_pass_are_not_overloads_of_the_light_one_after_it():
    steps = replace(POCKET, passes=(Pass(4.0, (1.3,), approach_s=0.9), Pass(1.0, (0.7,), approach_s=0.4)))
    rig = MillRig(scenario(steps), rate_hz=1000).run(6)
    assert rig.switch_to(scenario(steps, habits=Habits(hold=1.0))).run(40).alarms == []


def test_a_chips_knock_as_a_peck_ends_is_no_breakage():
    rig = MillRig(scenario(DRILL)).run(6)
    samples, controls = rig.read()
    truth = rig.truth[-1]
    for _, end in truth.cuts:
        at = end - truth.start - 70
        samples[at : at + 30, :3] += 0.15 * np.random.default_rng(end).standard_normal((30, 3))
    assert rig.feed(samples, controls).end().alarms == []


def test_a_stump_that_rubbed_unnoticed_does_not_make_the_next_edge_an_overload():
    rig = MillRig(scenario(POCKET)).run(6).switch_to(scenario(replace(POCKET, vibration_g=0.045, load_pct=9))).run(1)
    assert rig.end().switch_to(scenario(POCKET)).run(2).alarms == []


def test_a_faint_crack_is_a_breakage_once_the_rest_of_the_call_has_only_rubbed():
    rig = MillRig(scenario(DRILL)).run(6)
    samples, controls = rig.read()
    truth = rig.truth[-1]
    at = truth.cuts[1][1] - truth.start - 70
    rubbing, _ = MillRig(scenario(replace(DRILL, vibration_g=0.025, load_pct=12))).run(6).read()
    samples[at:] = rubbing[at:]
    samples[at : at + 32, :3] += 0.21 * np.random.default_rng(0).standard_normal((32, 3))
    (fault,) = rig.feed(samples, controls).end().of(Fault)
    assert fault.kind == "breakage"
    assert "the rest of the call" in fault.message


def test_a_cut_that_begins_before_the_control_tells_the_speed_is_still_told_from_the_pause_after_it():
    hasty = Operation("face", 1, "mill", 1250, (Pass(2.0, approach_s=0.4), Pass(2.0, approach_s=1.0)), 0.15, 25)
    rig = MillRig(scenario(hasty)).run(30).end()
    assert len(rig.cuts) == 60


def test_with_current_clamps_alone_a_cut_that_becomes_too_light_to_see_is_no_missing_tool():
    def facing(load_pct):
        return scenario(Operation("face", 1, "mill", 1200, (Pass(3.0, approach_s=1.0),) * 2, 0.1, load_pct))

    rig = MillRig(facing(22), columns=slice(3, 6), rate_hz=1000).run(4).switch_to(facing(12)).run(2).end()
    assert (len(rig.cuts), rig.alarms) == (8, [])
    rig.switch_to(facing(22)).run(1).mill.inject("missing_tool")
    assert rig.run(1).end().alarms == ["missing_tool"]


def test_most_breakages_and_overloads_in_an_untidy_shop_are_named_in_time():
    trials = (Trial(seed, 1600, job_shop(seed), 1.0).run(0.01, [*URGENT] * 6, after_runs=5) for seed in (0, 1))
    score = sum(trials, Score())
    assert score.false_alarms == []
    assert sum(fault.in_time for fault in score.faults) >= 21
