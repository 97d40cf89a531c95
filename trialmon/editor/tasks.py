"""Error rates as one edits. A worker finds them, and gives up once a newer edit replaces them."""

import hashlib
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, transaction
from django.utils import timezone

from trialmon.access.models import User
from trialmon.background.celery import app, enqueue
from trialmon.background.sweeper import swept
from trialmon.planning.answer import engine_used, headlines
from trialmon.planning.computing import SOFTWARE
from trialmon.planning.supervision import Interrupted, Stuck, plugin_at_fault, supervised
from trialmon_analyses.design import evaluate
from trialmon_analyses.monitoring.reading import stored_protocol
from trialmon_analyses.problems import Problem, Refusal

from .declarations import label_of
from .models import Sketch
from .reading import Reading

SECONDS = 20
SIMULATED_TRIALS = 2000
#: Each user's latest are kept, so that going back to an earlier design is instant.
KEPT = 20
TOO_SLOW = "This design takes too long to evaluate as you edit. Save it, and open its Design page."
_NOT_THE_DESIGN = ("title", "timezone", "treatment", "results", "columns")


@transaction.atomic
def sketch_of(user: User, reading: Reading) -> Sketch:
    design = {k: v for k, v in (reading.data or {}).items() if k not in _NOT_THE_DESIGN}
    digest = hashlib.sha256(repr((SOFTWARE, design)).encode()).hexdigest()
    sketch, is_new = Sketch.objects.get_or_create(
        user=user, digest=digest, defaults={"text": reading.text}
    )
    if is_new:
        earlier = Sketch.objects.filter(user=user).exclude(pk=sketch.pk)
        kept = earlier.exclude(answer=None).order_by("-id").values_list("id", flat=True)[:KEPT]
        earlier.exclude(pk__in=list(kept)).delete()
        enqueue(draw, sketch.pk)
    return sketch


def _by_scenario(problem: Problem) -> str:
    """A scenario goes by its heading in the form."""
    section, _, name = problem.place.partition(".")
    return f"{label_of(name)}: {problem.cause}" if section == "scenarios" and name else str(problem)


@app.task
def draw(sketch_id: int) -> None:
    row = Sketch.objects.filter(pk=sketch_id)
    claim = row.filter(started=False)
    if not (sketch := row.first()) or not claim.update(started=True, queued_at=timezone.now()):
        return
    deadline = time.monotonic() + SECONDS

    def beat() -> None:
        if time.monotonic() > deadline:
            raise Stuck(Problem("", TOO_SLOW))
        with suppress(DatabaseError):
            if not row.exists():
                raise Interrupted

    answer: dict[str, Any]
    try:
        protocol = stored_protocol(sketch.text)
        with supervised(beat):
            found = evaluate(protocol, trials=SIMULATED_TRIALS)
        figures = [asdict(each) for each in headlines(protocol, found)]
        answer = {"headlines": figures, "engine": engine_used(found)}
    except Refusal as refusal:
        answer = {"why_not": " ".join(map(_by_scenario, refusal.problems))}
    except Stuck as error:
        answer = {"why_not": str(error)}
    except Interrupted:
        return
    except Exception as error:
        row.update(answer={"why_not": str(plugin_at_fault(error) or "trialmon met an error.")})
        raise
    row.update(answer=answer)


@swept
def resume_lost_sketches() -> None:
    now = timezone.now()
    lost = Sketch.objects.filter(answer=None, queued_at__lt=now - timedelta(seconds=3 * SECONDS))
    # Its worker died of it, and so would the next.
    lost.filter(started=True).update(answer={"why_not": TOO_SLOW})
    for sketch_id in lost.filter(started=False).values_list("id", flat=True)[:200]:
        Sketch.objects.filter(pk=sketch_id).update(queued_at=now)
        enqueue(draw, sketch_id)
