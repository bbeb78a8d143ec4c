from dataclasses import replace
from itertools import pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flankwatch.events import AlarmEvent, CutEvent, NoticeEvent
from flankwatch.features import named_values
from flankwatch.monitor import Monitor, MonitorSettings
from flankwatch.monitor.collector import MAX_CUT_S
from flankwatch.status import Status
from flankwatch_bridge.devices import Block, ControlState
from flankwatch_bridge.mill import Operation, Pass, SimulatedMill, demo_scenario
from tests.agent.monitor.bench import Bench, one_tool

LENGTH = 60_000


def cuts_when_split_at(borders):
    mill = SimulatedMill(demo_scenario(), seed=3, rate_hz=1000, block=LENGTH)
    monitor = Monitor(MonitorSettings())
    monitor.begin(mill.open())
    whole = mill.read()
    for start, end in pairwise([0, *sorted(borders), LENGTH]):
        control = tuple((at - start, state) for at, state in whole.control if start <= at < end)
        monitor.feed(Block(whole.samples[start:end], control))
    return [event for event in monitor.take().events if isinstance(event, CutEvent)]


@settings(max_examples=8)
@given(st.lists(st.integers(0, LENGTH), max_size=40) | st.integers(20, 99).map(lambda step: range(0, LENGTH, step)))
def test_how_samples_are_split_into_blocks_changes_nothing(borders):
    expected, found = cuts_when_split_at([]), cuts_when_split_at(borders)
    assert len(expected) >= 6
    for wanted, cut in zip(expected, found, strict=True):
        assert named_values(cut.signals) == pytest.approx(named_values(wanted.signals), rel=1e-4, abs=1e-6, nan_ok=True)
        assert msgspec.structs.replace(cut, signals=wanted.signals, trend=wanted.trend) == wanted


def test_a_cut_is_the_cutting_of_one_tool_call():
    bench = Bench()
    bench.calls(13)
    for cut, truth in zip(bench.of(), bench.mill.truth[:12], strict=True):
        assert cut.pocket == f"T{truth.tool.number}"
        assert (cut.start_s, cut.end_s) == pytest.approx((truth.cuts[0][0] / 1000, truth.cuts[-1][1] / 1000), abs=0.4)
        assert cut.seconds == pytest.approx(sum(end - start for start, end in truth.cuts) / 1000, rel=0.2)


def test_a_long_call_is_split_and_loses_no_time():
    scenario = one_tool()
    (program,) = scenario.programs
    operation = replace(program.operations[0], passes=(Pass(26.0),) * 10)
    tools = tuple(replace(tool, life_s=1e5) for tool in scenario.tools)
    bench = Bench(replace(scenario, tools=tools, programs=(replace(program, operations=(operation,)),)))
    bench.calls(4)
    bench.monitor.interrupt(lost=False)
    bench.take()
    assert [cut.seconds for cut in bench.of()[-3:]] == pytest.approx([MAX_CUT_S, MAX_CUT_S, 260 - 2 * MAX_CUT_S], abs=2)
    assert len({cut.operation for cut in bench.of()[-6:]}) == 3
    assert all(cut.typical for cut in bench.of()[-3:])
    bench.calls(1, feed_override_pct=50)
    assert [cut.typical for cut in bench.of()[12:14]] == [False, False]


def test_an_alarm_keeps_the_signal_from_before_and_after():
    bench = Bench()
    bench.calls(24)
    bench.mill.inject("breakage", 1)
    block, truth = bench.mill.read_call()
    bench.monitor.feed(block)
    bench.calls(1)
    (alarm,), (capture,) = bench.of(AlarmEvent), bench.captures
    assert capture.alarm == alarm.alarm
    assert capture.start_s == pytest.approx(alarm.at_s - 3, abs=0.1)
    assert len(capture.samples) == pytest.approx(5000, abs=100)
    onset = truth.fault.onset
    kept = capture.samples[onset - round(capture.start_s * 1000) :][:50]
    np.testing.assert_array_equal(kept, block.samples[onset - truth.start :][:50])


def test_a_dead_channel_is_named_and_left_out_of_the_features():
    bench = Bench()
    bench.calls(9)
    bench.mill.pull_cable("accel_y")
    bench.calls(3)
    assert [notice.subject for notice in bench.of(NoticeEvent, kind="sensor")] == ["accel_y"]
    assert bench.status == Status.WARNING
    features = named_values(bench.of()[-1].signals)
    assert np.isnan(features["accel_y.rms"])
    assert features["accel_x.rms"] > 0


def test_with_every_channel_dead_it_is_blind():
    bench = Bench()
    bench.calls(9)
    for name in bench.mill.open().names:
        bench.mill.pull_cable(name)
    bench.calls(2)
    assert bench.status == Status.BLIND


@pytest.mark.parametrize(("fixed_tool", "pockets"), [(None, set()), (5, {"T5"})])
def test_cuts_of_an_unnamed_tool_are_booked_only_to_a_fixed_one(fixed_tool, pockets):
    bench = Bench(replace(one_tool(), link="none"), fixed_tool=fixed_tool)
    bench.calls(3)
    assert {cut.pocket for cut in bench.of()} == pockets
    assert (bench.status == Status.BLIND) == (fixed_tool is None)


def test_cutting_with_a_spindle_said_to_be_empty_is_never_green():
    bench = Bench(one_tool())
    bench.calls(1, tool_number=0)
    statuses = set()
    for _ in range(30):
        bench.monitor.feed(Block(bench.mill.read().samples, ((0, ControlState(running=True, tool_number=0)),)))
        statuses.add(bench.status)
    assert statuses == {Status.BLIND, Status.IDLE}


@pytest.mark.parametrize("outage", ["link", "link with no part counter", "card", "power"])
def test_parts_made_unseen_still_wear_the_tools(outage):
    bench, lacking = Bench(), {"part_count": None} if "counter" in outage else {}
    bench.calls(15, **lacking)
    if "link" in outage:
        bench.calls(30, **dict.fromkeys(ControlState.__struct_fields__))
    else:
        bench.restart() if outage == "power" else bench.monitor.interrupt(lost=True)
        for _ in range(30):
            bench.mill.read_call()
    bench.calls(7, **lacking)
    for number in 1, 2, 3:
        assert 15 <= bench.tool(number).cuts <= 17
    assert bench.of(status=Status.BLIND, typical=False)


def test_a_counter_that_moves_by_four_in_each_cycle_invents_no_parts():
    bench = Bench()
    for part in range(6):
        bench.calls(3, part_count=4 * part)
        if part == 3:
            bench.monitor.interrupt(lost=True)
    assert bench.tool(1).cuts == 6


def test_a_probe_is_not_learned_for_ever_and_is_never_green():
    scenario = one_tool()
    (program,) = scenario.programs
    probe = Operation("probe", 1, "probe", 0, (Pass(0.7),) * 3)
    bench = Bench(replace(scenario, programs=(replace(program, operations=(probe, *program.operations)),)))
    bench.calls(9)
    assert (bench.status, bench.tool(1).status, bench.tool(1).learning) == (Status.IDLE, Status.IDLE, 1)
    assert "at rest" in bench.monitor.outlook.of_signals()[1]
    bench.calls(1)
    assert bench.status == Status.OK
