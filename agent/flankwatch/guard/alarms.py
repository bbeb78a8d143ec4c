"""What the detectors share: what they are told to expect, and what they answer."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from flankwatch.events import AlarmKind

ADVICE: dict[AlarmKind, str] = {
    "breakage": "Stop the machine. Look at the tool, and at the part for pieces of it, before the next tool runs.",
    "overload": "Hold the feed. Check for packed chips, extra stock, a wrong offset or a blunt edge.",
    "missing_tool": "Stop the machine. Check that the tool is whole and in its holder, and that a part is loaded.",
    "chatter": "Change the spindle speed by 5 to 10%, or take a lighter cut. Check the clamping and the overhang.",
}


class Expected(NamedTuple):
    """The cut's share of each level in the coming step. Infinite where nothing is known."""

    vibration: float = math.inf  # at the likeliest place
    load: float = math.inf
    vibration_top: float = math.inf  # the highest step at any possible place
    load_top: float = math.inf
    vibration_peak: float = math.inf  # the highest hop
    load_peak: float = math.inf
    left_s: float = 0.0  # for at least this long, the cut should go on
    likely_left_s: float = 0.0
    vibration_rise: float = math.inf  # the factor by which the program may be about to raise the present level
    load_rise: float = math.inf
    shoulder: bool = True  # the program may be about to make the cut much heavier


@dataclass(frozen=True)
class Sighting:
    kind: AlarmKind
    seen: str
    excess: float  # how far the limit would have had to be widened


class Lesson(Struct):
    """What marking an alarm false would teach."""

    program: str | None
    tool_type: str
    envelope: int | None  # its number; None where no envelope applied
    kind: AlarmKind
    margin: float
