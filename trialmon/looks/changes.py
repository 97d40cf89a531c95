"""What changed between two looks: the data, the protocol, the arms and the probabilities."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date, datetime
from zoneinfo import ZoneInfo

from trialmon.access.roles import Permission
from trialmon.trials.amendments import amendments_for
from trialmon.trials.models import Member
from trialmon_analyses.blocks import Block, Sentence, Table
from trialmon_analyses.monitoring import Metric
from trialmon_analyses.monitoring.analyses import thresholds_of
from trialmon_analyses.monitoring.endpoints import Followed
from trialmon_analyses.monitoring.schedule import safety_endpoints
from trialmon_analyses.phrasing import as_written, capitalised, counted, listed, side_of, spoken

from .corrections import corrections_between
from .gate import findings_for, sees_detail
from .models import Look

MOST_LISTED = 20


def previous_planned(look: Look) -> Look | None:
    """A look stands until its rerun has finished."""
    held = look.trial.looks.filter(kind="planned", superseded_by__finished_at=None)
    held = held.exclude(finished_at=None).order_by("index", "id")
    if look.place.kind == "planned":
        return held.filter(index__lt=look.index).last()
    held = held.filter(index__lte=look.index, batch__lte=look.batch)
    return held.exclude(day__gt=look.day or date.max).last()


def changes_since(
    member: Member, look: Look, *, safety_only: bool = False, since: Look | None = None
) -> list[Block]:
    """Against `since`, or else the previous planned look. Nothing, if there is neither."""
    member.require(Permission.SEE_RESULTS)
    if not (since := since or previous_planned(look)):
        return []
    endpoints: Collection[str] = look.protocol.endpoints
    if safety_only or look.place.safety_only:
        look, since = look.on_safety_alone(), since.on_safety_alone()
        endpoints = safety_endpoints(look.protocol)
    on = f", cut on {as_written(since.day)}" if since.day else ""
    header = ["Then", "Now"] if str(since) == str(look) else [str(since), str(look)]
    data = list(_data(since, look, endpoints))
    moved = list(_moved(member, since, look))
    return [
        Sentence(text=f"This is set against {_in_a_sentence(since)}{on}."),
        Table(title="The data, over all arms", header=["Count", *header, "Change"], rows=data),
        *_corrections(member, since, look, endpoints),
        *_amendments(member, since, look),
        *_drops(since, look),
        *[Table(title="How the results moved", header=["Quantity", *header, "Change"], rows=moved)]
        * bool(moved),
    ]


def _in_a_sentence(look: Look) -> str:
    numbered = look.place.kind == "planned" and not look.place.final
    return f"{'' if numbered else 'the '}{str(look).lower()}"


def _day(look: Look, at: datetime) -> str:
    return as_written(at.astimezone(ZoneInfo(look.protocol.timezone)).date())


def _data(since: Look, look: Look, endpoints: Collection[str]) -> Iterator[list[str]]:
    def row(label: str, endpoint: str, what: str) -> list[str]:
        then, now = (
            int(sum(getattr(arm, what) for arm in each.cut.totals.get(endpoint, ())))
            for each in (since, look)
        )
        change = f"{now - then:+,}".replace("-", "−") if now != then else "none"
        return [label, f"{then:,}", f"{now:,}", change]

    yield row("Participants enrolled", look.protocol.primary, "enrolled")
    for name in endpoints:
        endpoint, label = look.protocol.endpoints[name], capitalised(spoken(name))
        if endpoint.logged_severity:
            yield row(f"{label}: participants with one", name, "events")
            continue
        if isinstance(endpoint, Followed):
            yield row(f"{label}: events", name, "events")
        else:
            yield row(f"{label}: outcomes known", name, "known")
        if (lost := row(f"{label}: lost", name, "lost"))[1:3] != ["0", "0"]:
            yield lost


def _in_words(counts: Counter[str]) -> str:
    return listed(counted(times, what) for what, times in counts.items())


def _corrections(
    member: Member, since: Look, look: Look, endpoints: Collection[str]
) -> Iterator[Block]:
    made = corrections_between(since, look, endpoints)
    of = "safety data" if look.place.safety_only else "data"
    if not made:
        yield Sentence(text=f"No {of} have been corrected since.")
        return
    if not sees_detail(member, look.protocol):
        # With the totals by arm, a count of one could give away a participant's arm.
        yield Sentence(text=f"Some {of} have been corrected since.")
        return
    yield Sentence(text=f"Corrected since: {_in_words(sum((e.counts for e in made), Counter()))}.")
    if member.can[Permission.SEE_CLOSED_HISTORY]:
        some = f", the latest {MOST_LISTED} of {len(made):,}" * (len(made) > MOST_LISTED)
        rows = [
            [_day(look, each.batch.recorded_at), _in_words(each.counts), each.batch.reason]
            for each in made[:MOST_LISTED]
        ]
        yield Table(title=f"Corrections{some}", header=["Date", "Corrected", "Reason"], rows=rows)


def _amendments(member: Member, since: Look, look: Look) -> Iterator[Sentence]:
    if since.version_id == look.version_id:
        return
    for each in amendments_for(member):
        if since.version.number < each.number <= look.version.number:
            what = f"The protocol was amended to version {each.number} on {_day(look, each.at)}."
            reason = f" The reason given: “{each.reason}”" * bool(each.reason)
            yield Sentence(text=f"{what} {each.knowledge.label}{reason}")


def _drops(since: Look, look: Look) -> Iterator[Sentence]:
    # A look that was judged again after a drop was held with that arm still in.
    while since.supersedes and since.follows_a_drop:
        since = since.supersedes
    if arms := [arm for arm in look.dropped if arm not in since.dropped]:
        yield Sentence(text=f"Dropped since: {listed(arms)}.")


def _measured(member: Member, look: Look) -> dict[str, tuple[Metric, float | None]]:
    return {
        metric.name: (metric, finding.values.get(metric.name))
        for finding in findings_for(member, look)
        for metric in finding.declared
    }


def _moved(member: Member, since: Look, look: Look) -> Iterator[list[str]]:
    """Each probability, and any other quantity that a rule reads."""
    before, held_to, held_then = (
        _measured(member, since),
        thresholds_of(look.protocol),
        thresholds_of(since.protocol),
    )
    for name, (metric, now) in _measured(member, look).items():
        if name not in held_to and not (
            metric.charted and metric.kind in {"region", "probability"}
        ):
            continue
        # An amendment may have given the name another meaning.
        was, then = before.get(name, (metric, None))
        then = then if was.meaning == metric.meaning else None
        thresholds = [*held_to.get(name, ()), *held_then.get(name, ())]
        shown = [
            "not computed" if each is None else metric.show(each, thresholds)
            for each in (then, now)
        ]
        # A narrow column must not part "> 0.9999".
        shown = [each.replace("> ", ">\N{NBSP}").replace("< ", "<\N{NBSP}") for each in shown]
        change = ""
        if then is not None and now is not None:
            side = side_of(now, then) if shown[0] != shown[1] else 0
            change = {1: "rose", 0: "about the same", -1: "fell"}[side]
        yield [capitalised(metric.meaning.rstrip(",")), *shown, change]
