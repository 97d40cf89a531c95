"""Dear work that several calls at one look share: the metrics, their explanation, each arm's."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

from trialmon_analyses.monitoring import Analysis, Context

T = TypeVar("T")


def _same_look(one: Context, other: Context) -> bool:
    same = one.cut is other.cut and one.question.protocol is other.question.protocol
    return same and (one.place, one.seed) == (other.place, other.seed)


class Remembering(Analysis):
    @cached_property
    def _latest(self) -> dict[Hashable, tuple[Context, Any]]:
        return {}

    def once(self, work: Callable[[Context], T], context: Context, *, by_arm: bool = True) -> T:
        """What the work gives at this look. Unless `by_arm`, all comparisons share it."""
        question = context.question
        key = work.__name__, question.endpoint_name, by_arm and question.arms
        kept = self._latest.get(key)
        if kept is None or not _same_look(kept[0], context):
            kept = self._latest[key] = context, work(context)
        found: T = kept[1]
        return found
