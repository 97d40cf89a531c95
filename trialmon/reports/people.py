"""Who is in the trial: enrolment and baseline, by arm or pooled."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from trialmon_analyses.blocks import Axis, Block, Chart, Sentence, Series, Table
from trialmon_analyses.inference import Floats
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.records import Mask, Participants, Records, Texts
from trialmon_analyses.phrasing import as_written, capitalised, counted, number, spoken

#: The heading of each column, and the participants that it counts.
Groups = Mapping[str, Mask]
EVERYONE, NOT_RECORDED = "All participants", "Not recorded"
MOST_LEVELS, MOST_DATES = 20, 120


def share(count: int, whole: int) -> str:
    """A percentage is never rounded onto none or all."""
    if not whole:
        return "–"
    percent = min(max(100 * count / whole, 0.1 * (count > 0)), 100 - 0.1 * (count < whole))
    return f"{count:,} ({percent:.1f}%)"


def pooled(rows: Participants) -> Groups:
    return {EVERYONE: np.ones(len(rows), bool)}


def by_arm(protocol: Protocol, rows: Participants) -> Groups:
    return {arm: rows.arm == index for index, arm in enumerate(protocol.arms)}


def _enrolled_by_date(
    protocol: Protocol, records: Records, *, apart: bool
) -> tuple[list[str], dict[str, list[float]]]:
    if not isinstance(records, Participants):
        counts = [[arm.enrolled for arm in each.totals[protocol.primary]] for each in records]
        table = np.array(counts, int).reshape(len(records), len(protocol.arms))
        arms = dict(zip(protocol.arms, table.T.tolist(), strict=True))
        return [str(each.date) for each in records], (
            arms if apart else {EVERYONE: table.sum(axis=1).tolist()}
        )
    if not len(records) or np.isnat(records.enrolled).any():
        return [], {}
    days = np.unique(records.enrolled)
    days = days[np.unique(np.linspace(0, len(days) - 1, MOST_DATES).round().astype(int))]
    groups = by_arm(protocol, records) if apart else pooled(records)
    return days.astype(str).tolist(), {
        name: np.sort(records.enrolled[own]).searchsorted(days, "right").tolist()
        for name, own in groups.items()
    }


def enrolment_chart(protocol: Protocol, records: Records, *, apart: bool) -> list[Chart]:
    """One chart, or none without dates. `apart` gives each arm its own line."""
    days, counts = _enrolled_by_date(protocol, records, apart=apart)
    if len(days) < 2:
        return []
    title = "Enrolment over time" + ", by arm" * (len(counts) > 1)
    lines = zip(days, *counts.values(), strict=True)
    rows = [[day, *(f"{n:,}" for n in row)] for day, *row in lines]
    chart = Chart(
        title=title,
        x=Axis(title="Date", scale="date"),
        y=Axis(title="Participants enrolled"),
        series=[Series(name=name, x=days, y=y, style="step") for name, y in counts.items()],
        table=Table(title=title, header=["Date", *counts], rows=rows),
    )
    return [chart]


def _levels(values: Texts, groups: Groups) -> Iterator[list[str]]:
    """The commonest levels in order of name, then the rest together, then the blanks."""
    names, level, sizes = np.unique(values.astype(str), return_inverse=True, return_counts=True)
    named = [index for index in np.argsort(-sizes, kind="stable") if names[index]]
    kept = named if len(named) <= MOST_LEVELS else named[: MOST_LEVELS - 1]
    lines = [(str(names[index]), level == index) for index in sorted(kept)]
    if others := named[len(kept) :]:
        lines.append((f"{len(others):,} others", np.isin(level, others)))
    if not names[0]:
        lines.append((NOT_RECORDED, level == 0))
    for name, has in lines:
        yield [name, *(share(int((has & own).sum()), int(own.sum())) for own in groups.values())]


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


def baseline(protocol: Protocol, rows: Participants, groups: Groups) -> Sequence[Block]:
    sizes = [f"{name} (n = {int(own.sum()):,})" for name, own in groups.items()]
    tables = []
    for name in with_baselines(protocol):
        columns = [_summary(rows.outcomes[name].extra[own]) for own in groups.values()]
        labels = ["Recorded", "Mean (SD)", "Median (quartiles)", "Range"]
        lines = [list(line) for line in zip(labels, *columns, strict=True)]
        title = capitalised(spoken(name))
        tables.append(Table(title=f"{title} at baseline", header=[title, *sizes], rows=lines))
    for name, values in [*rows.groups.items(), ("site", rows.site)]:
        if values.astype(bool).any():
            title, header = f"Participants by {spoken(name)}", [capitalised(spoken(name)), *sizes]
            tables.append(Table(title=title, header=header, rows=list(_levels(values, groups))))
    whom = counted(len(rows), "participant")
    return tables or [Sentence(text=f"No site, subgroup or baseline value is held for the {whom}.")]
