"""The benchmark's scorer, against guards whose every alarm is scripted."""

import pytest

from benchmarks import guard as benchmark
from flankwatch.guard.findings import Fault
from flankwatch_bridge.mill import job_shop


@pytest.fixture
def scored(monkeypatch):
    """Run one overload past a guard that raises `alarms`: (kind, hop at which it speaks, hop that it claims)."""

    def run(*alarms):
        forgiven = []

        class Scripted:
            def __init__(self, acquisition, hop, mounted, *, sensitivity):
                self.mounted, self.heard = mounted, 0

            def watch(self, hops, controls):
                first, self.heard = self.heard, self.heard + len(hops)
                return [
                    Fault(claimed, self.mounted(controls[hop - first].tool_number), None, kind, "", "", kind.encode())
                    for kind, hop, claimed in alarms
                    if first <= hop < self.heard
                ]

            def new_edge(self, mounted):
                pass

            def forgive(self, lesson):
                forgiven.append(lesson)

        monkeypatch.setattr(benchmark, "Guard", Scripted)
        score = benchmark.Trial(0, 1000, job_shop(0), 1.0).run(0.01, ["overload"], after_runs=0)
        (fault,) = score.faults
        return score, fault, forgiven

    return run


def test_a_deaf_guard_misses(scored, capsys):
    score, fault, _ = scored()
    assert (fault.named, score.false_alarms) == ("missed", [])
    assert score.cutting_h >= 0.01
    benchmark.report(score, most=5)
    assert "rightly named: 0 of 1" in capsys.readouterr().out


def test_an_early_alarm_is_false_and_the_first_after_the_onset_names_the_fault(scored):
    hop = scored()[1].onset // 32
    score, fault, forgiven = scored(
        ("chatter", hop - 1, hop - 1), ("breakage", hop, hop), ("overload", hop + 1, hop + 1)
    )
    assert (len(score.false_alarms), forgiven) == (1, [b"chatter"])
    assert fault.named == "breakage"
    assert 0 < fault.latency_ms <= 32


def test_an_alarm_cannot_be_backdated(scored, capsys):
    hop = scored()[1].onset // 32
    score, fault, _ = scored(("overload", hop + 10, hop))
    assert 320 < fault.latency_ms <= 352
    benchmark.report(score, most=5)
    printed = capsys.readouterr().out
    assert "rightly named: 1 of 1" in printed
    assert "within 100 ms: 0 of 1" in printed
