"""Two ready scenarios: a short story for the demo, and an untidy job shop for benchmarks."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from flankwatch_bridge.mill.scenario import Habits, Operation, Pass, Program, Scenario, Tool

UNTIDY = Habits(
    hold=0.02,
    override=0.02,
    skip=0.02,
    restart=0.005,
    edit=0.01,
    new_lot=0.03,
    cold_start=0.005,
    part_worn=True,
    changes_tools=True,
)


def demo_scenario() -> Scenario:
    """One part of about 24 s and three tools, which last about 28, 36 and 44 parts."""
    face = (Pass(1.7, heading=0.6, approach_s=0.9), Pass(1.7, heading=-0.6, approach_s=0.5))
    pocket = (Pass(2.0, (1.0, 1.15, 0.9), 0.3, 0.9), Pass(1.6, (0.9, 1.1), -0.4, 0.5))
    profile = (Pass(3.2, (0.9, 1.1, 1.0, 1.1), 0.1, 0.9),)
    operations = (
        Operation("face", 1, "mill", 2400, face, vibration_g=0.16, load_pct=38),
        Operation("pocket", 2, "mill", 3600, pocket, vibration_g=0.13, load_pct=30),
        Operation("profile", 3, "mill", 4200, profile, vibration_g=0.11, load_pct=24),
    )
    tools = (Tool(1, "face mill", 5, 136), Tool(2, "roughing end mill", 3, 92), Tool(3, "finishing end mill", 4, 110))
    return Scenario(tools, (Program("O1001", operations),), tool_change_s=1.0, loading_s=1.5)


def job_shop(seed: int, *, shoulders: bool = False) -> Scenario:
    """Another machine, magazine and pair of programs for each seed, with every disturbance.

    With `shoulders`, every milling pass also has a stretch that is suddenly much heavier, as an overload would be.
    """
    rng = np.random.default_rng(seed)
    programs = tuple(_program(f"O{2001 + index}", rng) for index in range(2))
    kinds = {
        1: ("face mill", 5),
        2: ("roughing end mill", 3),
        3: ("finishing end mill", 4),
        4: ("drill", 2),
        5: ("tap", 3),
        6: ("chamfer mill", 2),
    }
    tools = [Tool(number, name, flutes, rng.uniform(600, 1800)) for number, (name, flutes) in kinds.items()]
    for index in (1, 3):
        first = tools[index]
        tools[index] = replace(first, sister=first.number + 10)
        tools.append(replace(first, number=first.number + 10, sister=first.number))
    if shoulders:
        programs = tuple(_with_shoulders(program, rng) for program in programs)
    return Scenario((*tools, Tool(20, "probe", 1, np.inf)), programs, UNTIDY, machine=seed)


def _program(name: str, rng: Generator) -> Program:
    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def rpm(low: float, high: float) -> float:
        return round(between(low, high), -1)

    def milling(most: int, shortest_s: float, longest_s: float) -> tuple[Pass, ...]:
        return tuple(
            Pass(
                between(shortest_s, longest_s),
                tuple((between(0.75, 1.25) * rng.uniform(0.8, 1.25, rng.integers(1, 6))).tolist()),
                rng.uniform(-1, 1),
                between(0.4, 1.5),
            )
            for _ in range(rng.integers(2, most + 1))
        )

    holes, peck_s, retract_s = int(rng.integers(2, 5)), between(0.6, 1.5), between(0.12, 0.35)
    hole = [Pass(peck_s, (1 + 0.05 * peck,), 0, retract_s if peck else 0.9) for peck in range(rng.integers(3, 7))]
    threads = (Pass(between(0.9, 1.8), approach_s=0.8),) * holes
    operations = (
        Operation("probe", 20, "probe", 0, (Pass(0.7),) * 3),
        Operation("face", 1, "mill", rpm(1200, 3000), milling(4, 3, 9), between(0.08, 0.25), between(25, 50)),
        Operation("rough", 2, "mill", rpm(2500, 6000), milling(7, 2, 12), between(0.08, 0.22), between(18, 45)),
        Operation("drill", 4, "drill", rpm(1200, 3500), tuple(hole * holes), between(0.03, 0.08), between(10, 30)),
        Operation("tap", 5, "tap", rpm(400, 900), threads, between(0.02, 0.04), between(12, 30)),
        Operation("slot", 2, "mill", rpm(2500, 6000), milling(3, 2, 6), between(0.08, 0.22), between(18, 45)),
        Operation("finish", 3, "mill", rpm(4000, 8000), milling(4, 3, 14), between(0.03, 0.08), between(5, 14)),
        Operation("chamfer", 6, "mill", rpm(5000, 8000), milling(2, 1, 3), between(0.001, 0.003), between(0.2, 0.6)),
    )
    return Program(name, operations, batch=int(rng.integers(25, 60)))


def _with_shoulders(program: Program, rng: Generator) -> Program:
    def shouldered(step: Pass) -> Pass:
        count = max(8, int(step.seconds / rng.uniform(0.03, 0.12)))  # a load is reached within its share of the pass
        loads = 0.6 * np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(step.loads)), step.loads)
        start, end = np.sort(rng.integers(2, count, 2))
        loads[start : end + 3] *= rng.uniform(1.4, 2.5)
        return replace(step, loads=tuple(loads.tolist()))

    operations = (
        replace(each, passes=tuple(map(shouldered, each.passes))) if each.kind == "mill" else each
        for each in program.operations
    )
    return replace(program, operations=tuple(operations))
