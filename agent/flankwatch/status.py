"""The one table that maps a status to its light and its words."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from flankwatch_bridge.devices import Signal


class Status(StrEnum):
    """Most urgent first."""

    ALARM = "alarm"
    CHANGE_NOW = "change_now"
    BLIND = "blind"
    WARNING = "warning"
    IDLE = "idle"
    LEARNING = "learning"
    OK = "ok"


@dataclass(frozen=True)
class Look:
    signal: Signal
    title: str
    meaning: str


LOOKS = {
    Status.ALARM: Look(
        Signal("red", blinking=True, change_tool=True, stop=True),
        "Alarm",
        "Breakage, missing tool or overload; held until acknowledged.",
    ),
    Status.CHANGE_NOW: Look(
        Signal("red", change_tool=True),
        "Change tool",
        "A tool's safe life will not cover its next call; held until a new edge or a measured wear says otherwise.",
    ),
    Status.BLIND: Look(Signal("amber", blinking=True), "Not monitoring", "The agent cannot see the cut, and says why."),
    Status.WARNING: Look(
        Signal("amber"),
        "Check",
        "Change soon, abnormal wear, chatter, a cut too light to see, or a failed sensor, link or disk.",
    ),
    Status.IDLE: Look(
        Signal("off"),
        "Idle",
        "No program is running, the tool is a probe, or the operation was accepted as unmonitored.",
    ),
    Status.LEARNING: Look(
        Signal("green", blinking=True), "Learning", "Watching, with no baseline for this operation yet."
    ),
    Status.OK: Look(Signal("green"), "OK", "Watching, and all is as expected."),
}
CALM = (Status.IDLE, Status.LEARNING, Status.OK)
URGENCY = {status: rank for rank, status in enumerate(Status)}

Verdict = tuple[Status, str]
"""A status and its reason in words."""


def most_urgent(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=lambda verdict: URGENCY[verdict[0]])
