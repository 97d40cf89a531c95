"""How many draws a simulated chance gets."""

import numpy as np

from trialmon_analyses.inference.sampling import FULL, LIGHT, sampled_chance


def test_a_light_effort_draws_more_only_near_a_threshold():
    def draws(every, effort):
        def hits_in(entries):
            return np.arange(len(entries)) % every == 0

        return sampled_chance(hits_in, 1, [0.1], 1, effort=effort).draws.item()

    assert (draws(2, LIGHT), draws(10, LIGHT)) == (100, 1_600)
    assert (draws(2, FULL), draws(10, FULL)) == (10_000, 1_000_000)
