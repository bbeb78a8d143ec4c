"""Score the guard on the simulated job shop: false alarms, faults caught and rightly named, and how soon.

The guard gets only what a daemon would give it. The scorer plays the operator: it confirms each new edge, marks each
false alarm as false, and changes a broken or missing tool at the end of its call, whether the guard saw it or not.
"""

import time
from collections import Counter
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise

import click
import numpy as np
from joblib import delayed
from rich.console import Console
from rich.table import Table

from flankwatch.features import HopSplitter, default_settings
from flankwatch.guard import Guard
from flankwatch.guard.findings import CallEnded, CutBegan, CutEnded, Fault, Finding, Mounted, SensorChanged
from flankwatch_bridge.devices import Block, ControlState
from flankwatch_bridge.mill import FAULT_KINDS, CallTruth, FaultKind, Scenario, SimulatedMill, job_shop
from flankwatch_bridge.mill.scenario import Link
from flankwatch_training.parallel import run_jobs

RESERVED_SEED = 20_000  # development uses seeds below this
GRACE_S = 3.0  # an alarm for the struck tool this soon after its call still counts
STEPPED_S = 1.0  # after an onset the guard gets one hop at a time, so that it cannot backdate an alarm
URGENT = ("breakage", "overload")
URGENT_MS = 100
ENTRY_S = 0.5  # faults this early in a cut are also counted apart


@dataclass
class Injected:
    where: str
    kind: FaultKind
    onset: int
    call: CallTruth
    at_entry: bool
    named: str = "missed"  # by its first alarm
    latency_ms: float = np.inf
    message: str = ""

    @property
    def in_time(self) -> bool:
        return self.named == self.kind and self.latency_ms <= URGENT_MS


@dataclass
class Score:
    cutting_h: float = 0.0  # in calls without a fault
    machine_h: float = 0.0
    guard_cpu_s: float = 0.0
    faults: list[Injected] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)
    false_sensor_reports: list[str] = field(default_factory=list)
    disturbances: Counter[str] = field(default_factory=Counter)
    tally: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Score") -> "Score":
        return Score(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))


class Trial:
    """One machine, one guard that starts knowing nothing, and their operator."""

    def __init__(self, seed: int, rate_hz: float, scenario: Scenario, sensitivity: float) -> None:
        self._score, self._seed, self._rate_hz = Score(), seed, rate_hz
        self._mill = SimulatedMill(scenario, seed=seed, rate_hz=rate_hz)
        acquisition = self._mill.open()
        self._hop = default_settings(acquisition).hop
        self._splitter = HopSplitter(self._hop)
        self._edges = {tool.number: 0 for tool in self._mill.scenario.tools}
        self._guard = Guard(acquisition, self._hop, self._mounted, sensitivity=sensitivity)
        self._state = ControlState()
        self._waiting: list[tuple[int, ControlState]] = []  # arrived in a hop that is not yet whole
        self._fed = 0
        self._calls: list[CallTruth] = []
        self._faults: list[Injected] = []
        self._borders: list[int] = []  # of the guard's cuts, in hops

    def run(self, hours: float, kinds: list[FaultKind], after_runs: int) -> Score:
        """Cut for `hours` without a fault, and spread one fault of each of `kinds` over that time."""
        rng = np.random.default_rng(self._seed)
        due_h = np.sort(rng.uniform(0, hours, len(kinds)))
        cutting_h, ordered = 0.0, 0
        while cutting_h < hours or len(self._faults) < len(kinds) or self._calls[-1].fault:
            # The wait of a few calls keeps faults from gathering on the operations that follow long ones.
            if len(self._faults) == ordered < len(kinds) and cutting_h >= due_h[ordered] and rng.random() < 0.1:
                self._mill.inject(kinds[ordered], after_runs=after_runs)
                ordered += 1
            call = self._run_call()
            if not call.fault:
                cutting_h += sum(end - start for start, end in call.cuts) / self._rate_hz / 3600
        self._score.cutting_h += cutting_h
        self._score.machine_h += self._calls[-1].end / self._rate_hz / 3600
        self._score.faults += self._faults
        self._compare_cuts()
        return self._score

    def _mounted(self, number: int | None) -> Mounted:
        if number is None:
            return Mounted("unknown", "unknown", "unknown")
        tool_type = next(tool.tool_type for tool in self._mill.scenario.tools if tool.number == number)
        return Mounted(f"T{number}-{self._edges[number]}", str(number), tool_type)

    def _run_call(self) -> CallTruth:
        block, call = self._mill.read_call()
        number = call.tool.number
        self._calls.append(call)
        self._score.disturbances.update(call.disturbances)
        if call.edge != self._edges[number]:
            self._edges[number] = call.edge
            self._guard.new_edge(self._mounted(number))
        if call.fault:
            where = f"{self._describe(call, call.fault.onset)}: {call.fault.detail}"
            at_entry = any(0 <= call.fault.onset - start < ENTRY_S * self._rate_hz for start, _ in call.cuts)
            self._faults.append(Injected(where, call.fault.kind, call.fault.onset, call, at_entry))
        self._feed(block, call)
        if call.fault and call.fault.kind in ("breakage", "missing_tool"):
            self._mill.change_tool(number)
        return call

    def _feed(self, block: Block, call: CallTruth) -> None:
        hops = self._splitter.split(block.samples)
        arrived = self._waiting + [(call.start + offset, state) for offset, state in block.control]
        ends = (self._fed + 1 + np.arange(len(hops))) * self._hop
        latest = np.searchsorted([sample for sample, _ in arrived], ends).tolist()
        known = [self._state, *(state for _, state in arrived)]
        states = [known[index] for index in latest]
        self._state, self._waiting = states[-1], arrived[latest[-1] :]
        stepped = range(0)
        if call.fault:
            first = call.fault.onset // self._hop - self._fed
            stepped = range(first, min(first + round(STEPPED_S * self._rate_hz / self._hop), len(hops)))
        borders = sorted({0, *stepped, stepped.stop, len(hops)})
        for start, end in pairwise(borders):
            began_s = time.process_time()
            findings = self._guard.watch(hops[start:end], states[start:end])
            self._score.guard_cpu_s += time.process_time() - began_s
            for finding in findings:
                self._judge(finding)
            self._fed += end - start

    def _judge(self, finding: Finding) -> None:
        match finding:
            case Fault():
                self._judge_alarm(finding)
            case CutBegan() | CutEnded():
                self._borders.append(finding.hop)
            case CallEnded(too_light=True):
                self._score.tally[f"too light: {finding.mounted.tool_type}"] += 1
            case SensorChanged(trouble=str(trouble)):
                self._score.false_sensor_reports.append(f"{self._locate(finding.hop * self._hop)}: {trouble}")

    def _judge_alarm(self, alarm: Fault) -> None:
        decided = (max(alarm.hop, self._fed) + 1) * self._hop
        for fault in self._faults[-2:]:
            since = fault.call.start if fault.kind == "missing_tool" else fault.onset
            in_time = since < decided <= fault.call.end + GRACE_S * self._rate_hz
            if in_time and alarm.mounted.pocket == str(fault.call.tool.number):
                if fault.named == "missed":
                    fault.named, fault.message = alarm.kind, alarm.message
                    fault.latency_ms = 1000 * (decided - fault.onset) / self._rate_hz
                else:
                    self._score.tally["further alarms for a fault already raised"] += 1
                return
        self._score.false_alarms.append(f"{self._locate(decided - 1)}: {alarm.kind}: {alarm.message}")
        self._guard.forgive(alarm.lesson)

    def _locate(self, sample: int) -> str:
        return self._describe(next(call for call in reversed(self._calls) if call.start <= sample), sample)

    def _describe(self, call: CallTruth, sample: int) -> str:
        place = "in" if any(start <= sample < end for start, end in call.cuts) else "after"
        begun = sum(start <= sample for start, _ in call.cuts)
        return (
            f"seed {self._seed} at {sample / self._rate_hz:.2f} s, {call.program} {call.operation.name} "
            f"T{call.tool.number}, run {call.run}, wear {call.wear_um:.0f} µm, {place} cut {begun} of "
            f"{len(call.cuts)}, {' + '.join(call.disturbances) or 'undisturbed'}"
        )

    def _compare_cuts(self) -> None:
        true, visible, found = np.zeros((3, self._fed), bool)
        for call in self._calls:
            for start, end in call.cuts:
                hops = slice(start // self._hop, -(-end // self._hop))
                true[hops], visible[hops] = True, not call.operation.light
        for start, end in zip(self._borders[::2], self._borders[1::2], strict=False):
            found[start:end] = True
        self._score.tally.update(
            found=int(found.sum()),
            found_true=int((found & true).sum()),
            visible=int(visible.sum()),
            visible_found=int((visible & found).sum()),
        )


def _list(console: Console, title: str, lines: list[str], most: int) -> None:
    console.print(f"\n{title}: {len(lines)}", style="bold")
    for line in lines[:most]:
        console.print(f"  {line}", markup=False, soft_wrap=True)


def _confusion(faults: list[Injected]) -> Table:
    table = Table("injected", *FAULT_KINDS, "missed", "p50 ms", "p90 ms", "p99 ms", "max ms", title="First alarms")
    for kind in FAULT_KINDS:
        named = Counter(fault.named for fault in faults if fault.kind == kind)
        latencies_ms = [fault.latency_ms for fault in faults if fault.kind == fault.named == kind]
        percentiles = np.percentile(latencies_ms, [50, 90, 99, 100], method="higher") if latencies_ms else []
        table.add_row(
            kind, *(str(named[name]) for name in (*FAULT_KINDS, "missed")), *(f"{p:.0f}" for p in percentiles)
        )
    return table


def _in_time(faults: list[Injected]) -> str:
    return f"{sum(fault.in_time for fault in faults)} of {len(faults)}"


def report(score: Score, most: int) -> None:
    console = Console(width=120, highlight=False)
    wrong = [fault for fault in score.faults if fault.named != fault.kind]
    urgent = [fault for fault in score.faults if fault.kind in URGENT]
    late = [fault for fault in urgent if fault.named == fault.kind and not fault.in_time]
    _list(console, "False alarms", score.false_alarms, most)
    _list(console, "False sensor reports", score.false_sensor_reports, most)
    _list(console, "Missed or misnamed", [f"{f.kind}, {f.where} -> {f.named} {f.message}" for f in wrong], most)
    _list(console, "Late", [f"{f.kind}, {f.where} -> {f.latency_ms:.0f} ms" for f in late], most)
    console.print("", _confusion(score.faults))
    tally, right = score.tally.copy(), len(score.faults) - len(wrong)
    found = tally.pop("visible_found") / max(tally.pop("visible"), 1)
    true = tally.pop("found_true") / max(tally.pop("found"), 1)
    for line in (
        "Disturbances: " + ", ".join(f"{count} {name}" for name, count in sorted(score.disturbances.items())),
        *(f"{name.capitalize()}: {count}" for name, count in sorted(tally.items())),
        f"Visible cutting found: {found:.1%}. Of the time called cutting, truly so: {true:.1%}",
        f"Guard CPU: {score.guard_cpu_s:.0f} s for {score.machine_h:.1f} machine hours\n",
        f"False alarms: {len(score.false_alarms)} in {score.cutting_h:.1f} cutting hours",
        f"Caught and rightly named: {right} of {len(score.faults)} ({right / max(len(score.faults), 1):.1%})",
        f"Breakage and overload rightly named within {URGENT_MS} ms: {_in_time(urgent)}",
        f"  of those in a cut's first {ENTRY_S} s: {_in_time([fault for fault in urgent if fault.at_entry])}",
    ):
        console.print(line)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--hours", type=click.FloatRange(0, min_open=True), default=100.0, help="Cutting hours over all seeds.")
@click.option("--faults", type=click.IntRange(0), default=500, help="Over all seeds, the four kinds in turn.")
@click.option("--first-seed", type=click.IntRange(0), default=RESERVED_SEED, help="Develop on lower seeds.")
@click.option("--seeds", type=click.IntRange(1), default=20, help="Each is another machine with other programs.")
@click.option("--rate", "rate_hz", type=click.FloatRange(1000, 51_200), default=1600.0, help="In Hz.")
@click.option("--link", type=click.Choice(["full", "basic"]), default="full", help="Basic tells no hold or override.")
@click.option("--shoulders", is_flag=True, help="Put a programmed leap in load into every milling pass.")
@click.option("--after-runs", type=click.IntRange(0, 20), default=5, help="Runs of an operation before it is struck.")
@click.option("--sensitivity", default=1.0, help="The guard's.")
@click.option("--show", default=20, help="The most lines in each list.")
def main(
    hours: float,
    faults: int,
    first_seed: int,
    seeds: int,
    rate_hz: float,
    link: Link,
    shoulders: bool,
    after_runs: int,
    sensitivity: float,
    show: int,
) -> None:
    def trial(seed: int, turns: list[int]) -> Score:
        kinds = [FAULT_KINDS[turn % len(FAULT_KINDS)] for turn in turns]
        scenario = replace(job_shop(seed, shoulders=shoulders), link=link)
        return Trial(seed, rate_hz, scenario, sensitivity).run(hours / seeds, kinds, after_runs)

    shares = np.array_split(np.arange(faults), seeds)
    jobs = [delayed(trial)(first_seed + index, share.tolist()) for index, share in enumerate(shares)]
    report(sum(run_jobs(jobs, "Cutting"), Score()), show)


if __name__ == "__main__":
    main()
