"""How many draws a simulated chance gets."""

import numpy as np
import pytest

from trialmon_analyses.inference.sampling import FULL, LIGHT, sampled_chance


def test_a_light_effort_draws_more_only_near_a_threshold():
    def draws(every, effort):
        def hits_in(entries):
            return np.arange(len(entries)) % every == 0

        return sampled_chance(hits_in, 1, [0.1], 1, effort=effort).draws.item()

    assert (draws(2, LIGHT), draws(10, LIGHT)) == (100, 1_600)
    assert (draws(2, FULL), draws(10, FULL)) == (10_000, 1_000_000)


def test_the_standard_error_is_the_binomial_one():
    found = sampled_chance(lambda entries: np.arange(len(entries)) % 5 == 0, 1, [], 1)
    assert found.error.item() == pytest.approx((0.2 * 0.8 / 10_000) ** 0.5, rel=1e-3)
