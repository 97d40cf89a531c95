"""When the coming looks will be. It is forecast from pooled data, so blinded members see it too."""

from pydantic import TypeAdapter

from trialmon.access.roles import Permission
from trialmon.ledger.reading import Ledger
from trialmon.trials.models import Member, Trial
from trialmon_analyses.blocks import Block
from trialmon_analyses.monitoring.calendar_forecast import calendar_forecast

from .models import Watch

_BLOCKS: TypeAdapter[list[Block]] = TypeAdapter(list[Block])


def forecast_dates(watch: Watch, ledger: Ledger) -> None:
    blocks = calendar_forecast(ledger.protocol, ledger.after(watch.batch), watch.day)
    # A later review may have overtaken this one.
    current = Watch.objects.filter(pk=watch.pk, batch=watch.batch, day=watch.day)
    current.update(calendar=_BLOCKS.dump_python(blocks, mode="json"))


def calendar_for(member: Member) -> list[Block]:
    """Empty unless there are dates to give."""
    trial, protocol = member.trial, member.trial.protocol
    # With one arm, the pace of events is the result.
    closed = protocol.looks.count == "events" and len(protocol.arms) == 1
    if trial.state != Trial.State.RUNNING or (closed and not member.can[Permission.SEE_RESULTS]):
        return []
    blocks = _BLOCKS.validate_python(trial.watch.calendar)
    return blocks if any(block.kind == "table" for block in blocks) else []
