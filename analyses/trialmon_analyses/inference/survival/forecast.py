"""The chance of final success, by completing the follow-up of those at risk and those to come."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..basics import TIE, Counts, Flags, Floats, Side
from ..sampling import FULL, Effort, sampled_chance
from .contrasts import Contrast
from .hazards import GammaPrior, Hazards
from .log_rank import log_rank
from .parameters import HazardClaim, posterior_of
from .waiting import CELLS_AT_ONCE, Accrual


@dataclass(frozen=True, eq=False)
class Followed:
    """One arm so far. Times run from each participant's entry."""

    prior: GammaPrior
    time: Floats
    event: Flags
    #: Who is still followed: free of the event, and not lost.
    at_risk: Flags
    to_come: int = 0
    #: How long ago each entered, if some were last seen before now.
    since_entry: Floats | None = None

    def __post_init__(self) -> None:
        if not np.all((self.time >= 0) & np.isfinite(self.time)) or self.to_come < 0:
            raise ValueError("Times, and the number to come, cannot be negative or missing.")
        if np.any(self.event & self.at_risk):
            raise ValueError("Nobody is still at risk after their event.")

    @cached_property
    def posterior(self) -> Hazards:
        return self.prior.given(self.time, self.event)


@dataclass(frozen=True)
class End:
    """The final analysis: at the first of `events` and `after`, or when all are done."""

    #: The longest that one participant is followed.
    follow_up: float = math.inf
    #: Events in all, over every arm.
    events: int | None = None
    #: The time from now to a fixed date.
    after: float = math.inf

    def __post_init__(self) -> None:
        if not (
            self.follow_up > 0 and self.after >= 0 and (self.events is None or self.events > 0)
        ):
            raise ValueError("Follow-up and events must be above 0, and the end cannot be past.")
        if math.isinf(self.follow_up) and not self.by_calendar:
            raise ValueError("Give a length of follow-up, a number of events or a time to the end.")

    @property
    def by_calendar(self) -> bool:
        return self.events is not None or math.isfinite(self.after)


@dataclass(frozen=True)
class LogRankTest:
    """Success is a z at or beyond `critical`. Below is fewer events on the arm."""

    side: Side
    critical: float

    def passed_by(self, z: Floats) -> Flags:
        return z <= self.critical + TIE if self.side == "below" else z >= self.critical - TIE


@dataclass(frozen=True)
class Chance:
    value: float
    #: The standard error; 0 when nothing was left to simulate.
    error: float
    draws: int


@dataclass(frozen=True)
class _Ending:
    """One arm at the final analysis, by (draw, participant). A negative time is nobody."""

    time: Floats
    event: Flags


@dataclass(frozen=True)
class Outlook:
    """A trial under way. The arm comes first and then its control; other arms only add events."""

    arms: Sequence[Followed]
    end: End
    #: Needed if some are still to come and the end is a number of events or a date.
    accrual: Accrual | None = None
    #: The posterior of the hazard of being lost, common to the arms.
    loss: Hazards | None = None

    def chance(
        self,
        final: HazardClaim | LogRankTest,
        *,
        if_stopped: bool = False,
        thresholds: Sequence[float] = (),
        seed: int = 0,
        draws: int | None = None,
        effort: Effort = FULL,
    ) -> Chance:
        """At the final size, or if enrolment stops now.

        Unless `draws` is given, more are made while the chance is close to one of the thresholds.
        """
        to_come = [0 if if_stopped else arm.to_come for arm in self.arms]
        if any(to_come) and self.end.by_calendar and not self.accrual:
            raise ValueError("Those to come need a rate of accrual.")
        if isinstance(final, LogRankTest) and len(self.arms) < 2:
            raise ValueError("A log-rank test needs an arm and a control.")
        if self._is_over(to_come):
            now = [_Ending(arm.time[None], arm.event[None]) for arm in self.arms]
            return Chance(float(self._succeeds(final, now)[0]), 0.0, 0)
        if not all(arm.posterior.proper for arm in self.arms) or (
            self.loss and not self.loss.proper
        ):
            return Chance(math.nan, 0.0, 0)
        rng = np.random.default_rng(seed)
        size = sum(len(arm.time) for arm in self.arms) + sum(to_come)
        at_once = max(CELLS_AT_ONCE // size, 1)

        def successes(entries: Counts) -> Flags:
            parts = np.diff(np.arange(0, len(entries), at_once), append=len(entries)).tolist()
            endings = (self._completed(rng, part, to_come) for part in parts)
            return np.concatenate([self._succeeds(final, ending) for ending in endings])

        work = size + self._work(final)
        found = sampled_chance(successes, 1, thresholds, work, draws=draws, effort=effort)
        return Chance(found.value.item(), found.error.item(), found.draws.item())

    def _is_over(self, to_come: Sequence[int]) -> bool:
        events = sum(np.count_nonzero(arm.event) for arm in self.arms)
        open_ = any((arm.at_risk & (arm.time < self.end.follow_up)).any() for arm in self.arms)
        reached = self.end.after == 0 or events >= (self.end.events or math.inf)
        return bool(reached) or not (open_ or any(to_come))

    def _work(self, final: HazardClaim | LogRankTest) -> int:
        """What one final analysis costs, in simulated participants."""
        if isinstance(final, LogRankTest):
            return 0
        arms = [arm.posterior for arm in self.arms[:2]]
        posterior = posterior_of(final.parameter, *arms, landmark=final.landmark)
        breaks = len(arms[0].breaks)
        if isinstance(posterior, Contrast) and (breaks or final.cut != posterior.no_effect):
            return 10_000 + 200_000 * breaks
        return 300 * breaks

    def _succeeds(self, final: HazardClaim | LogRankTest, endings: Sequence[_Ending]) -> Flags:
        compared = endings[:2]
        if isinstance(final, HazardClaim):
            pairs = zip(self.arms, compared, strict=False)
            return final.holds(*(arm.prior.given(each.time, each.event) for arm, each in pairs))
        time = np.hstack([each.time for each in compared])
        event = np.hstack([each.event for each in compared])
        on_arm = np.arange(time.shape[1]) < compared[0].time.shape[1]
        return final.passed_by(log_rank(time, event, on_arm).z)

    def _completed(
        self, rng: np.random.Generator, draws: int, to_come: Sequence[int]
    ) -> list[_Ending]:
        """The open participants of all arms side by side, run on to the end."""
        so_far = [
            np.append(arm.time[arm.at_risk], np.zeros(more))
            for arm, more in zip(self.arms, to_come, strict=True)
        ]
        seen = np.concatenate(so_far)
        pairs = zip(self.arms, so_far, strict=True)
        time = np.hstack([arm.posterior.event_times(rng, draws, own) for arm, own in pairs])
        limit: Floats = np.maximum(self.end.follow_up, seen)
        if self.loss:
            limit = np.minimum(limit, self.loss.event_times(rng, draws, seen))
        event, time = time <= limit, np.minimum(time, limit)
        if self.end.by_calendar:
            entry = self._entries(rng, draws, to_come)
            dates = entry + time
            last = self._last_date(np.where(event, dates, np.inf))
            event, time = event & (dates <= last), np.where(dates <= last, time, last - entry)
        splits = np.cumsum([len(own) for own in so_far])[:-1]
        return [
            _Ending(
                _beside(arm.time[~arm.at_risk], times), _beside(arm.event[~arm.at_risk], events)
            )
            for arm, times, events in zip(
                self.arms, np.hsplit(time, splits), np.hsplit(event, splits), strict=True
            )
        ]

    def _entries(self, rng: np.random.Generator, draws: int, to_come: Sequence[int]) -> Floats:
        """When each open participant entered or will, from now. The arms take turns evenly."""
        arrivals = np.zeros((draws, 0))
        if self.accrual:
            turns = np.concatenate([(np.arange(more) + 0.5) / max(more, 1) for more in to_come])
            ranks = turns.argsort(kind="stable").argsort()
            arrivals = self.accrual.arrivals(rng, draws, sum(to_come))[:, ranks]
        entries = []
        for arm, own in zip(self.arms, np.hsplit(arrivals, np.cumsum(to_come)[:-1]), strict=True):
            since = arm.time if arm.since_entry is None else np.fmax(arm.since_entry, arm.time)
            entries.append(_beside(-since[arm.at_risk], own))
        return np.hstack(entries)

    def _last_date(self, event_dates: Floats) -> Floats:
        """For each draw. If the events never come, everyone is followed to the end."""
        last = np.full((len(event_dates), 1), float(self.end.after))
        if self.end.events:
            more = self.end.events - sum(int(arm.event.sum()) for arm in self.arms)
            if more <= event_dates.shape[1]:
                last = np.minimum(last, np.partition(event_dates, more - 1)[:, [more - 1]])
        return np.asarray(np.maximum(last, 0))


def _beside(fixed: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    return np.hstack([np.broadcast_to(fixed, (len(drawn), len(fixed))), drawn])
