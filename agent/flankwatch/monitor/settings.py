"""The part of the configuration that the monitor reads."""

from collections import Counter
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct

from flankwatch.features import default_settings
from flankwatch.signals import FeatureSettings
from flankwatch_bridge.devices import Acquisition

Share = Annotated[float, Meta(gt=0, le=1)]
ToolNumber = Annotated[int, Meta(ge=1)]


class FeatureChoices(Struct, frozen=True, forbid_unknown_fields=True):
    hop: int | None = None
    windows: tuple[int, ...] | None = None
    denoise: bool = False

    @classmethod
    def of(cls, settings: FeatureSettings | None) -> "FeatureChoices":
        return cls(settings.hop, settings.windows, settings.denoise) if settings else cls()

    def resolve(self, acquisition: Acquisition) -> FeatureSettings:
        return default_settings(acquisition, hop=self.hop, windows=self.windows, denoise=self.denoise)


class ToolSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A tool type."""

    pockets: tuple[ToolNumber, ...] = ()
    bundle: str | None = None
    wear_limit_um: Annotated[float, Meta(ge=10, le=5000)] = 300  # a bundle trained on measured wear brings its own


class OperationSettings(Struct, frozen=True, forbid_unknown_fields=True):
    process_position: Share | None = None
    process_delta: Share | None = None


class MonitorSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sensitivity: Annotated[float, Meta(ge=0.25, le=4)] = 1.0
    fixed_tool: ToolNumber | None = None  # in the spindle whenever the control names none
    features: FeatureChoices = FeatureChoices()
    tools: dict[str, ToolSettings] = {}
    operations: dict[str, OperationSettings] = {}

    def __post_init__(self) -> None:
        if empty := [name for name, tool in self.tools.items() if not tool.pockets]:
            raise ValueError(f"tools.{empty[0]} lists no pockets. Add their tool numbers, as in pockets = [7].")
        listed = Counter(number for tool in self.tools.values() for number in tool.pockets)
        if twice := [number for number, count in listed.items() if count > 1]:
            raise ValueError(f"pocket {twice[0]} is listed twice under [tools]; a pocket holds one tool type")

    def tool_type(self, pocket: str) -> str:
        """A pocket that is not listed is a type of its own."""
        types = (name for name, tool in self.tools.items() if pocket in map(pocket_name, tool.pockets))
        return next(types, pocket)

    def tool(self, tool_type: str) -> ToolSettings:
        return self.tools.get(tool_type, ToolSettings())

    def operation(self, name: str | None) -> OperationSettings:
        matches = (chosen for pattern, chosen in self.operations.items() if fnmatchcase(name or "", pattern))
        return next(matches, OperationSettings())


def pocket_name(tool_number: int) -> str:
    return f"T{tool_number}"
