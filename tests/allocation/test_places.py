from fractions import Fraction

import numpy as np

from trialmon_analyses.allocation import fill_places


def one_by_one(sizes, ratio, places):
    open_ = [arm for arm, share in enumerate(ratio) if share]
    final = sum(sizes[arm] for arm in open_) + places
    given = [0] * len(sizes)
    for _ in range(places):
        short = {a: Fraction(ratio[a] * final, sum(ratio)) - sizes[a] - given[a] for a in open_}
        given[max(short, key=short.get)] += 1
    return given


def test_it_agrees_with_giving_places_one_by_one():
    rng = np.random.default_rng(1)
    for arms in range(1, 6):
        sizes, ratio = rng.integers(0, 30, (arms, 150)), rng.integers(0, 5, (arms, 150))
        ratio[0] += ~ratio.any(axis=0)
        places = rng.integers(0, 40, 150)
        cases = zip(sizes.T.tolist(), ratio.T.tolist(), places.tolist(), strict=True)
        expected = [one_by_one(*case) for case in cases]
        assert fill_places(list(sizes), list(ratio), places).T.tolist() == expected


def test_a_tie_goes_to_the_first_listed():
    assert fill_places([0, 0, 0], [1, 1, 1], 4).tolist() == [2, 1, 1]
