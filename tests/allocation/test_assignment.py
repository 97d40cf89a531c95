import hashlib
import hmac
import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.allocation.trials import SECRET, THOMPSON, URN, ZELEN, rows, trial
from trialmon_analyses.allocation import Standing, keyed_draw, kit_code, pick
from trialmon_analyses.monitoring.assignment import Assignment, assign, discrepancies
from trialmon_analyses.monitoring.cut import cut_of
from trialmon_analyses.monitoring.standing import setup_of, standing_of
from trialmon_analyses.problems import Refusal


def blocks(protocol, size, memory=None, active=None, first=1):
    standing = replace(Standing.at_start(setup_of(protocol)), active=active)
    for number in range(first, first + size):
        made = assign(protocol, standing, memory, SECRET, number)
        memory = made.memory
        yield made


def test_a_draw_is_the_first_53_bits_of_the_documented_hash():
    digest = hmac.new(SECRET, b"arm:7", hashlib.sha256).hexdigest()
    assert keyed_draw(SECRET, "arm", 7) == (int(digest, 16) >> 203) / 2**53


def test_a_short_secret_is_refused():
    with pytest.raises(ValueError, match="32 bytes"):
        keyed_draw(b"", "arm", 1)


def test_an_arm_with_no_chance_is_never_picked():
    chances = np.array([0, *[0.1] * 10, 0])
    assert [int(pick(chances, draw)) for draw in (0.0, 0.25, 1 - 2**-53)] == [1, 3, 10]


def test_kit_codes_are_distinct_and_depend_on_the_secret():
    codes = [kit_code(SECRET, number) for number in range(1, 3001)]
    assert len(set(codes)) == 3000
    assert all(re.fullmatch(r"[0-9A-HJKMNP-TV-Z]{4}-[0-9A-HJKMNP-TV-Z]{4}", each) for each in codes)
    assert kit_code(SECRET[::-1], 1) != codes[0]


def test_every_block_holds_the_ratio_and_sizes_vary():
    sizes, block = Counter(), []
    for made in blocks(trial("ratio = [4, 2]\nsizes = [3, 9]"), 1200):
        block.append(made.arm)
        if not any(made.memory):
            assert block.count(0) == 2 * block.count(1)
            sizes[len(block)] += 1
            block = []
    assert sizes.keys() == {3, 9}
    assert 0.4 < sizes[3] / sizes.total() < 0.6


def test_every_order_within_a_block_is_as_likely():
    arms = [made.arm for made in blocks(trial("sizes = 4"), 2400)]
    orders = Counter(map(tuple, np.reshape(arms, (-1, 4)).tolist()))
    assert len(orders) == 6
    assert all(70 < count < 130 for count in orders.values())


@pytest.mark.parametrize(("memory", "to_finish"), [((1, 2, 1), 2), ((0, 2, 0), 0)])
def test_a_dropped_arm_is_struck_from_the_blocks(memory, to_finish):
    made = list(blocks(trial("sizes = 6", arms="ABC"), to_finish + 40, memory, [True, False, True]))
    assert Counter(each.arm for each in made) == dict.fromkeys([0, 2], 20 + to_finish // 2)
    assert not any(made[-1].memory)


def test_with_every_arm_dropped_nobody_is_assigned():
    with pytest.raises(Refusal, match="Every arm"):
        list(blocks(trial(), 1, active=[False, False]))


def test_a_plugin_that_gives_no_probabilities_assigns_nobody(monkeypatch):
    protocol = trial(URN)
    monkeypatch.setattr(type(protocol.allocator), "probabilities", lambda *_: [np.nan, 1])
    with pytest.raises(Refusal, match="nobody was assigned"):
        list(blocks(protocol, 1))


def enrolled(protocol, size=24):
    """A simulated trial at two sites, as the JSON that a server would store."""
    rng, words, memories, stored = np.random.default_rng(3), [], {}, []
    for number in range(1, size + 1):
        cut = cut_of(protocol, rows(" ".join(words)), None)
        stratum = protocol.allocator.stratified_by.key(str(rng.integers(2)), {})
        standing = standing_of(protocol, cut, cut)
        made = assign(protocol, standing, memories.get(stratum), SECRET, number)
        memories[stratum] = made.memory
        words.append(protocol.arms[made.arm] + rng.choice(list("110?")))
        stored.append((stratum, json.loads(json.dumps(made.as_json()))))
    return stored


def problems(protocol, stored, secret=SECRET):
    read = [(stratum, Assignment.from_json(protocol, data)) for stratum, data in stored]
    return list(map(str, discrepancies(protocol, secret, read)))


@pytest.mark.parametrize("rule", ["by_site = true", 'plugin = "simple"', ZELEN, URN, THOMPSON])
def test_a_replay_passes_until_an_assignment_is_altered(rule):
    protocol = trial(rule)
    stored = enrolled(protocol)
    assert problems(protocol, stored) == []
    assert problems(protocol, stored, SECRET[::-1])
    assert "assignment 7: It stands where" in problems(protocol, stored[:5] + stored[6:])[0]
    stratum, data = stored[9]
    changes = {"arm": 1 - data["arm"], "draw": 0.5, "probabilities": [0.01, 0.99], "memory": [9, 9]}
    for key, value in changes.items():
        (found,) = problems(protocol, [*stored[:9], (stratum, {**data, key: value}), *stored[10:]])
        assert re.match(f"assignment 10: The stored .*{key}", found)
