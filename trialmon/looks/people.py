"""Who is in a cut: enrolment and baseline, by arm or pooled. It needs no Django."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from trialmon_analyses.blocks import Axis, Block, Chart, Part, Sentence, Series, Table
from trialmon_analyses.inference import Counts, Floats
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.records import Mask, Participants, Records, Texts
from trialmon_analyses.phrasing import as_written, capitalised, counted, number, spoken

EVERYONE, NOT_RECORDED = "All participants", "Not recorded"
MOST_LEVELS, MOST_DATES = 20, 120


def share(count: int, whole: int) -> str:
    """A percentage is never rounded onto none or all."""
    if not whole:
        return "–"
    percent = min(max(100 * count / whole, 0.1 * (count > 0)), 100 - 0.1 * (count < whole))
    return f"{count:,} ({percent:.1f}%)"


def levels_of(values: Texts) -> tuple[list[str], Counts]:
    """The distinct values in order, and each value's index among them."""
    names = sorted(set(values))
    index = {name: at for at, name in enumerate(names)}
    return names, np.fromiter(map(index.__getitem__, values), int, len(values))


def _levels(values: Texts, groups: Sequence[Mask]) -> Iterator[list[str]]:
    """The commonest levels in order of name, then the rest together, then the blanks."""
    names, level = levels_of(values)
    counts = np.array([np.bincount(level[own], minlength=len(names)) for own in groups])
    named = [index for index in np.argsort(-np.bincount(level), kind="stable") if names[index]]
    kept = named if len(named) <= MOST_LEVELS else named[: MOST_LEVELS - 1]
    lines = [(names[index], [index]) for index in sorted(kept)]
    if others := named[len(kept) :]:
        lines.append((f"{len(others):,} others", others))
    if not names[0]:
        lines.append((NOT_RECORDED, [0]))
    for name, own in lines:
        yield [name, *map(share, counts[:, own].sum(axis=1).tolist(), counts.sum(axis=1).tolist())]


def _summary(values: Floats) -> list[str]:
    values = values[~np.isnan(values)]
    if not len(values):
        return ["0", "–", "–", "–"]
    sd = float(values.std(ddof=1)) if len(values) > 1 else np.nan
    spread = float(np.nan_to_num(sd))
    mean, low, median, high = (
        number(float(each), spread=spread)
        for each in (values.mean(), *np.quantile(values, [0.25, 0.5, 0.75]))
    )
    ends = f"{as_written(float(values.min()))} to {as_written(float(values.max()))}"
    return [f"{len(values):,}", f"{mean} ({number(sd)})", f"{median} ({low} to {high})", ends]


def with_baselines(protocol: Protocol) -> list[str]:
    """The endpoints that are measured before treatment too."""
    return [name for name, each in protocol.entered.items() if getattr(each, "baseline", False)]


def _baseline(protocol: Protocol, rows: Participants, groups: Sequence[Mask]) -> Iterator[Table]:
    for name in with_baselines(protocol):
        columns = [_summary(rows.outcomes[name].extra[own]) for own in groups]
        labels = ["Recorded", "Mean (SD)", "Median (quartiles)", "Range"]
        lines = [list(line) for line in zip(labels, *columns, strict=True)]
        title = capitalised(spoken(name))
        yield Table(title=f"{title} at baseline", header=[title], rows=lines)
    for name, values in [*rows.groups.items(), ("site", rows.site)]:
        if any(values):
            title, header = f"Participants by {spoken(name)}", [capitalised(spoken(name))]
            yield Table(title=title, header=header, rows=list(_levels(values, groups)))


class People(Part):
    """Counted by group: each arm, or everyone. The groups are named only as they are shown."""

    dates: list[str] = []
    #: For each group, how many had been enrolled by each date.
    enrolled: list[list[int]] = []
    #: The size of each group and, after two or more, of them all.
    sizes: list[int] = []
    #: With a column for each size, and a heading for the first column alone.
    tables: list[Table] = []

    @classmethod
    def of(cls, protocol: Protocol, records: Records, *, by_arm: bool) -> Self:
        arms = len(protocol.arms)
        if not isinstance(records, Participants):
            counts = [[arm.enrolled for arm in each.totals[protocol.primary]] for each in records]
            table = np.array(counts, int).reshape(len(records), arms).T
            table = table if by_arm else table.sum(axis=0, keepdims=True)
            return cls(dates=[str(each.date) for each in records], enrolled=table.tolist())
        everyone = [np.ones(len(records), bool)]
        groups = [records.arm == arm for arm in range(arms)] if by_arm else everyone
        columns = groups + everyone * (len(groups) > 1)
        days = records.enrolled[:0] if np.isnat(records.enrolled).any() else records.enrolled
        if len(days := np.unique(days)) > MOST_DATES:
            days = days[np.linspace(0, len(days) - 1, MOST_DATES).round().astype(int)]
        return cls(
            dates=days.astype(str).tolist(),
            enrolled=[
                np.sort(records.enrolled[own]).searchsorted(days, "right").tolist()
                for own in groups
            ],
            sizes=[int(own.sum()) for own in columns],
            tables=list(_baseline(protocol, records, columns)),
        )

    def enrolment(self, names: Sequence[str]) -> list[Chart]:
        """One chart, or none without dates."""
        if len(self.dates) < 2:
            return []
        axis = Axis(title="Date", scale="date")
        counts = dict(zip(names, self.enrolled, strict=True))
        return [build_up("Enrolment over time", "Participants enrolled", axis, self.dates, counts)]

    def baseline(self, names: Sequence[str]) -> list[Block]:
        if not self.tables:
            whom = counted(self.sizes[-1], "participant")
            return [Sentence(text=f"No site, subgroup or baseline value is held for the {whom}.")]
        sizes = [
            f"{name} (n = {n:,})" for name, n in zip([*names, EVERYONE], self.sizes, strict=False)
        ]
        return [each.model_copy(update={"header": each.header + sizes}) for each in self.tables]


def build_up(
    title: str, what: str, axis: Axis, x: Sequence[str | float], counts: Mapping[str, Sequence[int]]
) -> Chart:
    """A rising count for each group."""
    title += ", by arm" * (len(counts) > 1)
    lines = zip(x, *counts.values(), strict=True)
    rows = [[str(at), *(f"{n:,}" for n in row)] for at, *row in lines]
    return Chart(
        title=title,
        x=axis,
        y=Axis(title=what),
        series=[Series(name=name, x=x, y=y, style="step") for name, y in counts.items()],
        table=Table(title=title, header=[axis.title, *counts], rows=rows),
    )
