"""The checks of an allocator plugin."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ..allocation import Allocator, Latest, Memory, Results, Standing, pick
from ..inference import Floats
from ..monitoring import Protocol
from ..monitoring.standing import standing_of
from .explanations import checked_blocks
from .outcome import SAME, Breach, Check, Outcome, demand
from .samples import Sample

#: Enough assignments in a row to use up a block or two.
STEPS = 24
#: A live assignment is refused if its chances are further than this from adding up to 1.
_SUM = 1e-9


def check_allocator(protocol: Protocol, samples: Sequence[Sample]) -> Outcome:
    outcome, rule = Outcome(protocol.allocation.plugin, "allocation"), protocol.allocator

    def attempt(check: Check, data: str, work: Callable[..., Any], standing: Standing) -> Any:
        """Each check has a copy of the standing, which it must leave as it was."""

        def compare() -> None:
            demand(repr(given) == repr(standing), "it changed the standing that it was given")
            demand(repr(dict(rule)) == settings, "it changed its own settings")

        given, settings = deepcopy(standing), repr(dict(rule))
        found = outcome.attempt(check, data, partial(work, rule, given))
        outcome.attempt("inputs unchanged", data, compare)
        return found

    standings = {
        each.described(protocol.primary): standing_of(protocol, each.cut, each.cut)
        for each in samples
    }
    first = {
        data: attempt("probabilities", data, _course, each) for data, each in standings.items()
    }
    for data, standing in standings.items():
        attempt("explanation", data, partial(_check_words, protocol.arms), standing)
        if first[data] is not None:
            attempt("repeatable", data, partial(_check_again, first[data]), standing)
            attempt("promises", data, _check_promises, standing)
            attempt("inputs unchanged", data, _check_memory_kept, standing)
    if all(each is not None for each in first.values()):
        some = list(standings.values())[:-1]
        attempt(
            "batch equals single", "a paired batch", partial(_check_paired, some), _stacked(some)
        )
        attempt("batch equals single", "a grid", _check_grid, some[0])
    return outcome


def _sound(chances: Any, standing: Standing) -> Floats:
    found: Floats = np.array(chances, float)
    arms = standing.setup.arms
    demand(found.shape == (arms,), f"it gives the shape {found.shape} for {arms} arms")
    demand((found >= 0).all(), f"{found.tolist()} are not all probabilities")
    demand(abs(found.sum() - 1) <= _SUM, f"{found.tolist()} add up to {found.sum():.10g}")
    dropped = [arm for arm in range(arms) if not standing.is_active(arm)]
    demand(not found[dropped].any(), f"{found.tolist()} gives a dropped arm a chance")
    return found


def _walk(rule: Allocator, standing: Standing) -> tuple[list[Floats], Memory]:
    """The chances at each of a run of assignments, and the memory after it."""
    rng, memory, found = np.random.default_rng(0), rule.first_memory(standing.setup), []
    for _ in range(STEPS if len(memory) else 1):
        openings = rule.openings(standing, memory)
        opened = openings[int(rng.integers(len(openings)))]
        found.append(_sound(rule.probabilities_given(standing, opened), standing))
        memory = rule.remember(opened, int(pick(found[-1], rng.random())))
    return found, memory


def _course(rule: Allocator, standing: Standing) -> Floats:
    return np.array([_sound(rule.probabilities(standing), standing), *_walk(rule, standing)[0]])


def _check_again(first: Floats, rule: Allocator, standing: Standing) -> None:
    demand(np.array_equal(_course(rule, standing), first), "its chances changed on a second call")


def _check_words(arms: Sequence[str], rule: Allocator, standing: Standing) -> None:
    demand(getattr(rule, "title", "") and rule.describe(), "it lacks a `title` or a description")
    if (shown := rule.show(standing, arms)) is not None:
        checked_blocks([shown])


def _check_memory_kept(rule: Allocator, standing: Standing) -> None:
    memory = np.array(_walk(rule, standing)[1])
    for work in (rule.openings, rule.probabilities_given, lambda _, kept: rule.remember(kept, 0)):
        work(standing, given := memory.copy())
        demand(np.array_equal(given, memory), "it changed the memory that it was given")


def _check_promises(rule: Allocator, standing: Standing) -> None:
    """Designs and forecasts take a rule's word for what it reads."""

    def ignores(promise: str, **changes: Any) -> None:
        same = np.allclose(_course(rule, replace(standing, **changes)), chances, 0, SAME)
        demand(same, f"it has {promise}, but reads {' or '.join(changes)}")

    chances, arms = _course(rule, standing), standing.setup.arms
    other = Results([9] + [0] * (arms - 1), [0] + [9] * (arms - 1))
    favours_first = standing.latest.good == (standing.latest.arm == 0)
    latest = Latest(0, not favours_first)
    if not rule.adaptive or rule.changes == "never":
        ignores("said that no outcome steers it", now=other, at_look=other, latest=latest)
    if rule.changes == "at_looks":
        ignores('changes = "at_looks"', now=other, latest=latest)
    if rule.enumerable == "counts":
        ignores('enumerable = "counts"', at_look=other, latest=latest, assigned=[9] * arms)
    if rule.enumerable == "stay_or_switch":
        for arm, good in product((0, 1), (True, False)):
            stays = rule.probabilities(replace(standing, latest=Latest(arm, good)))[arm]
            demand(stays == good, 'it has enumerable = "stay_or_switch", but does otherwise')


def _stacked(some: Sequence[Standing]) -> Standing:
    def by_arm(read: Callable[[Standing], Any]) -> Any:
        return np.array(list(map(read, some))).T

    now = Results(by_arm(lambda each: each.now.good), by_arm(lambda each: each.now.bad))
    arms = range(some[0].setup.arms)
    return Standing(
        some[0].setup,
        assigned=by_arm(lambda each: each.assigned),
        now=now,
        at_look=deepcopy(now),
        latest=Latest(by_arm(lambda each: each.latest.arm), by_arm(lambda each: each.latest.good)),
        active=by_arm(lambda each: list(map(each.is_active, arms))),
    )


def _demand_same(batch: Any, shape: tuple[int, ...], index: tuple[int, ...], single: Any) -> None:
    try:
        found = [np.broadcast_to(each, shape)[index].item() for each in batch]
    except ValueError:
        raise Breach(f"it gives the shape {np.shape(batch)} for a batch of {shape}") from None
    same = len(found) == len(single) and np.allclose(found, single, 0, SAME)
    demand(same, f"member {list(index)} has {found}, but {np.asarray(single).tolist()} alone")


def _check_paired(some: Sequence[Standing], rule: Allocator, batch: Standing) -> None:
    some = deepcopy(some)
    shape, memories = (len(some),), [_walk(rule, each)[1] for each in some]
    openings = rule.openings(batch, np.array(memories).T)
    chances = rule.probabilities(batch)
    given = rule.probabilities_given(batch, openings[0])
    arms = np.arange(len(some)) % batch.setup.arms
    after = rule.remember(openings[0], arms)
    for at, (standing, memory) in enumerate(zip(some, memories, strict=True)):
        opened = rule.openings(standing, memory)[0]
        _demand_same(chances, shape, (at,), rule.probabilities(standing))
        _demand_same(given, shape, (at,), rule.probabilities_given(standing, opened))
        _demand_same(after, shape, (at,), rule.remember(opened, int(arms[at])))


def _check_grid(rule: Allocator, standing: Standing) -> None:
    """The good outcomes of the first arm along one axis, and of all the others along another."""

    def at(first: Any, rest: Any) -> Standing:
        good = [first] + [rest] * (standing.setup.arms - 1)
        results = Results(good, [5 - each for each in good])
        return replace(standing, assigned=[5] * len(good), now=results, at_look=results)

    shape = (6, 5)
    chances = rule.probabilities(at(*np.ix_(*map(np.arange, shape))))
    for index in product((0, 2, 5), (0, 4)):
        _demand_same(chances, shape, index, rule.probabilities(at(*index)))
