"""Allocation and accrual up to a look's cut."""

import numpy as np

from trialmon.looks.models import Look
from trialmon_analyses.blocks import Axis, Chart, Series, Table


def accrual_chart(look: Look) -> list[Chart]:
    """One chart, or none for a single arm without dates."""
    arms = look.protocol.arms
    if look.accrual and len(look.accrual["dates"]) > 1:
        title, what = "Enrolment over time", "Participants enrolled"
        axis, x, counts = (
            Axis(title="Date", scale="date"),
            look.accrual["dates"],
            look.accrual["arms"],
        )
    elif len(arms) > 1 and look.cut.path:
        noun = f"{look.protocol.endpoints[look.protocol.primary].evidence_noun}s"
        title, what = f"How the {noun} built up", f"{noun.capitalize()} on each arm"
        counts = [np.asarray(arm.evidence).tolist() for arm in look.cut.path]
        axis, x = Axis(title=f"{noun.capitalize()} known"), np.sum(counts, axis=0).tolist()
    else:
        return []
    title += ", by arm" * (len(arms) > 1)
    rows = [[str(at), *(f"{n:,}" for n in row)] for at, *row in zip(x, *counts, strict=True)]
    chart = Chart(
        title=title,
        x=axis,
        y=Axis(title=what),
        series=[
            Series(name=arm, x=x, y=y, style="step") for arm, y in zip(arms, counts, strict=True)
        ],
        table=Table(title=title, header=[axis.title, *arms], rows=rows),
    )
    return [chart]
