"""A live trial against its design. This goes by each arm's counts, so it is a closed result."""

from collections.abc import Iterator, Sequence

from trialmon.access.roles import Permission
from trialmon.looks.models import Look
from trialmon.trials.models import Member
from trialmon_analyses.blocks import Block, Chart, Part, Sentence
from trialmon_analyses.design import Evaluation, evaluate_as_run, path_chart
from trialmon_analyses.design.report import as_run_blocks
from trialmon_analyses.design.signal_maps import reads_a_forecast
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.rulebook import Rulebook
from trialmon_analyses.monitoring.schedule import Place
from trialmon_analyses.monitoring.sentences import name_of_look
from trialmon_analyses.problems import Refusal

from .models import Run, Runs

Held = Sequence[tuple[Place, Cut]]


class AgainstTheDesign(Part):
    path: Chart | None
    as_run: Evaluation | None = None
    #: The same scenarios by the same sums, with every look on its planned count.
    planned: Evaluation | None = None
    #: Why there are no error rates, if there are none.
    why_not: str = ""

    def error_rates(self, protocol: Protocol) -> Iterator[Block]:
        if self.planned and self.as_run:
            yield from as_run_blocks(protocol, self.planned, self.as_run)


def held_looks(run: Run) -> Held:
    looks = Look.objects.filter(pk__in=run.options["looks"]).in_order().prefetch_related("version")
    return [(look.place, look.cut) for look in looks.defer("stored_people", "stored_conclusion")]


def under_earlier_versions(run: Run) -> list[tuple[Place, Protocol]]:
    looks = Look.objects.filter(pk__in=run.options["looks"]).exclude(version=run.version_id)
    looks = looks.in_order().only("version", "stored_place").prefetch_related("version")
    return [(look.place, look.protocol) for look in looks]


def _what_judges(protocol: Protocol, place: Place) -> object:
    """All that the signal at a look depends on, besides the data."""
    rulebook = Rulebook(protocol)
    tests = rulebook.tests(place)
    used = sorted({condition.analysis for test in tests for condition in test.rule.when})
    endpoints = [protocol.endpoint_of(name) for name in used]
    knows_the_rules = any(each.knows_the_rules for each in endpoints)
    looks = protocol.looks
    ahead = (looks.planned, looks.max_enrolled, protocol.allocation)
    return (
        {
            (each.rule.signal, each.rule.binding, each.rule.from_count, each.hurdles)
            for each in tests
        },
        [protocol.analyses[name] for name in used],
        endpoints,
        ahead if knows_the_rules or reads_a_forecast(rulebook, place) else None,
        (protocol.rules, protocol.analyses) if knows_the_rules else None,
    )


def against_the_design(
    protocol: Protocol, held: Held, earlier: Sequence[tuple[Place, Protocol]] = ()
) -> AgainstTheDesign:
    """`earlier` are the looks that were held before an amendment, each with its own protocol."""
    for place, own in earlier:
        if _what_judges(own, place) != _what_judges(protocol, place):
            why_not = (
                f"{name_of_look(own, place)} was judged otherwise than the amended protocol would"
                " judge it, so no one design gives the boundaries or the error rates of the trial"
                " as it really ran."
            )
            return AgainstTheDesign(path=None, why_not=why_not)
    path = path_chart(protocol, held)
    try:
        as_run, planned = evaluate_as_run(protocol, held), evaluate_as_run(protocol, [])
    except Refusal as refusal:
        return AgainstTheDesign(path=path, why_not=str(refusal))
    return AgainstTheDesign(path=path, as_run=as_run, planned=planned)


def live_runs_for(member: Member) -> Runs:
    """The only way by which these reach a reader. A trial keeps one, for its looks so far."""
    member.require(Permission.SEE_RESULTS)
    return Run.objects.filter(version=member.trial.version_id, kind=Run.Kind.LIVE)


def live_blocks(run: Run, protocol: Protocol, *, explain: bool) -> list[Block]:
    """`explain` adds why the design has no such error rates, which a dashboard can do without."""
    if run.state == Run.State.RUNNING:
        return [Sentence(text="The latest look is being set against the design.")]
    if run.state == Run.State.FAILED:
        why = " ".join(run.problems)
        return [Sentence(text=f"The looks could not be set against the design. {why}")]
    found = AgainstTheDesign.model_validate(run.result)
    why_not = [Sentence(text=found.why_not)] if explain and found.why_not else []
    return [*found.error_rates(protocol), *why_not, *([found.path] if found.path else [])]
