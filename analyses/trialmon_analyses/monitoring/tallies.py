"""Totals as people report them: dated, cumulative counts for one arm and one endpoint."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import groupby, pairwise, product

from ..phrasing import listed
from ..problems import Problem
from .protocol import Protocol
from .records import DatedTotals


@dataclass(frozen=True)
class Tally:
    date: date
    endpoint: str
    arm: str
    #: By the endpoint's `tally_fields`, with `pending` and `lost`.
    counts: Mapping[str, float]


def _by_date(tallies: Iterable[Tally]) -> Iterator[tuple[date, dict[tuple[str, str], Tally]]]:
    for day, same_day in groupby(sorted(tallies, key=lambda each: each.date), lambda t: t.date):
        yield day, {(each.endpoint, each.arm): each for each in same_day}


def incomplete(protocol: Protocol, tallies: Iterable[Tally]) -> Iterator[Problem]:
    """A date must have every arm, or a look would compare one arm's past with another's present."""
    for day, found in _by_date(tallies):
        wanted = product(protocol.endpoints, protocol.arms)
        if missing := [f"{name} on {arm}" for name, arm in wanted if (name, arm) not in found]:
            yield Problem(str(day), f"There are no totals for {listed(missing)}.")


@dataclass(frozen=True)
class Fall:
    """A cumulative count that is lower than on the date before."""

    subject: str
    before: float
    after: float

    @property
    def problem(self) -> Problem:
        return Problem(self.subject, f"This count falls from {self.before:,} to {self.after:,}.")


def falls(protocol: Protocol, tallies: Iterable[Tally]) -> Iterator[Fall]:
    for (_, earlier), (day, later) in pairwise(_by_date(tallies)):
        for (name, arm), tally in later.items():
            endpoint = protocol.endpoints[name]
            before, after = (
                {**each.counts, "enrolled": int(endpoint.tallied(each.counts).enrolled)}
                for each in (earlier[name, arm], tally)
            )
            for count in (*endpoint.cumulative_fields, "lost", "enrolled"):
                if after[count] < before[count]:
                    subject = f'{day}, "{count}" for {name} on {arm}'
                    yield Fall(subject, before[count], after[count])


def dated_totals(protocol: Protocol, tallies: Iterable[Tally]) -> tuple[DatedTotals, ...]:
    return tuple(
        DatedTotals(
            day,
            {
                name: tuple(endpoint.tallied(found[name, arm].counts) for arm in protocol.arms)
                for name, endpoint in protocol.endpoints.items()
            },
        )
        for day, found in _by_date(tallies)
    )
