import numpy as np
import pytest

from flankwatch.guard.levels import Pace
from flankwatch.guard.ripple import steadied

PACE = Pace.of(1600, 32)
TIME_S = np.arange(400) * PACE.slice_s
AHEAD = 18


@pytest.mark.parametrize("rpm", [600, 1500, 2800])
def test_swings_are_forecast_across_a_pause_and_a_leap_is_left_as_it_is(rpm):
    cutting = (TIME_S < 0.9) | (TIME_S > 1.2)
    true = 6.5 + 2.0 * cutting + 1.5 * (np.arange(400) >= 400 - AHEAD)
    swings = 0.8 * np.sin(2 * np.pi * 4.3 * TIME_S + 1) + 0.5 * cutting * np.sin(2 * np.pi * rpm / 60 * 0.99 * TIME_S)
    loads = steadied(true + swings, 1.0 * cutting[:-AHEAD], PACE, rpm)
    np.testing.assert_allclose(loads[-2 * AHEAD :], true[-2 * AHEAD :], atol=0.15)


@pytest.mark.parametrize("count", [1, 3, 20, 382])
def test_a_steady_load_stays_so_with_any_amount_of_past_and_no_speed(count):
    np.testing.assert_allclose(steadied(np.full(count + AHEAD, 7.0), np.ones(count), PACE, None), 7.0)
