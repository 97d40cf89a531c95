from django import template

from trialmon.looks import drops, gate, wording
from trialmon.looks.models import Look
from trialmon_analyses.monitoring import Signal, Table
from trialmon_analyses.monitoring.advice import advice, headline
from trialmon_analyses.monitoring.sentences import describe_place

register = template.Library()
register.filter(headline)
register.filter(advice)
register.filter(wording.cautions)
register.filter(wording.telling_reasons)
register.filter(gate.is_busy)


@register.filter
def awaits_a_drop(look: Look) -> bool:
    latest, arms = drops.open_advice(look.trial) if look.signal == Signal.DROP else (None, [])
    return latest == look and bool(arms)


@register.filter
def notes(look: Look) -> list[str]:
    return list(wording.notes(look))


@register.filter
def place_notes(look: Look) -> str:
    return " ".join(describe_place(look.protocol, look.place))


@register.filter
def unrounded(look: Look) -> Table:
    rows = [
        [name, repr(value), repr(each.errors[name]) if name in each.errors else "exact"]
        for each in look.findings
        for name, value in each.values.items()
    ]
    return Table(title="Metrics", header=["Metric", "Value", "Standard error"], rows=rows)


@register.filter
def size(look: Look) -> str:
    count = look.place.count
    return f"{count:,} {look.protocol.looks.unit(count)}"
