"""Remaining life without a bundle: from the earlier edges of the same tool type, and from a measured wear."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

from msgspec import Struct, field

from flankwatch.events import Estimate
from flankwatch.wear.life import steady_share

KEPT_LIVES = 20
PRIOR_SCATTER = 0.2  # of the logarithm of life, between edges that do the same work
PRIOR_WEIGHT = 2  # in lives
TRUSTED_FROM = 3  # worn edges; with fewer, a spent life warns but does not turn the light red
TELLING_SHARE = 0.15  # of life; over less, a microscope's error hides the pace
NORMAL = NormalDist()


@dataclass(frozen=True)
class Life:
    """A log-normal belief about an edge's whole life."""

    median_s: float
    scatter: float

    def estimate(self, spent_s: float, cut_s: float, caution: float) -> Estimate:
        survived = min(NORMAL.cdf(math.log(spent_s / self.median_s) / self.scatter), 0.999)
        low_s, likely_s, high_s = (self._left_s(survived + (1 - survived) * q, spent_s) for q in (0.1, 0.5, 0.9))
        # Not conditioned on survival, or an edge that outlasts all experience would never be called in.
        safe_s = self._left_s(1 - caution, spent_s)
        return Estimate(
            rul_cuts=round(likely_s / cut_s),
            rul_low_cuts=math.floor(low_s / cut_s),
            rul_high_cuts=math.ceil(high_s / cut_s),
            rul_safe_cuts=math.floor(safe_s / cut_s),
            rul_s=likely_s,
            life_used=spent_s / (spent_s + likely_s),
        )

    def _left_s(self, quantile: float, spent_s: float) -> float:
        return max(self.median_s * math.exp(self.scatter * NORMAL.inv_cdf(quantile)) - spent_s, 0)


class Experience(Struct):
    """How long a tool type's edges have lasted, in cutting seconds."""

    worn_s: list[float] = field(default_factory=list)
    at_least_s: list[float] = field(default_factory=list)  # pulled, broken, or part-worn when first seen

    @property
    def trusted(self) -> bool:
        return len(self.worn_s) >= TRUSTED_FROM

    def add(self, life_s: float, whole: bool) -> None:
        lives = self.worn_s if whole else self.at_least_s
        lives[:] = [*lives, life_s][-KEPT_LIVES:]

    def life(self) -> Life | None:
        if not self.worn_s:
            return None
        logs = [math.log(life_s) for life_s in self.worn_s]
        # A lower bound can lengthen the expected life, never shorten it.
        logs += [bound for bound in map(math.log, self.at_least_s) if bound > fmean(logs)]
        centre = fmean(logs)
        squares = sum((value - centre) ** 2 for value in logs) + PRIOR_WEIGHT * PRIOR_SCATTER**2
        return Life(math.exp(centre), math.sqrt(squares / (len(logs) - 1 + PRIOR_WEIGHT) * (1 + 1 / len(logs))))


def life_from_wear(
    measured: Sequence[tuple[float, float]], limit_um: float, from_new: bool, expected: Life | None
) -> Life | None:
    """Steady wear after run-in. `measured` holds seconds spent and µm; an edge found in place needs two for a pace."""
    used = [(spent_s, steady_share(wear_um, limit_um)) for spent_s, wear_um in measured]
    (first_s, first), (last_s, last) = (0.0, 0.0) if from_new else used[0], used[-1]
    if last - first >= TELLING_SHARE and last_s > first_s:
        whole_s = (last_s - first_s) / (last - first)
    elif expected:
        whole_s = expected.median_s
    else:
        return None
    left_s = max(1 - last, 1e-3) * whole_s
    return Life(last_s + left_s, 2 * PRIOR_SCATTER * left_s / (last_s + left_s))
