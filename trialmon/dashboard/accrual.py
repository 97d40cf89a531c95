"""Allocation and accrual up to a look's cut."""

import numpy as np

from trialmon.looks.models import Look
from trialmon.looks.people import build_up
from trialmon_analyses.blocks import Axis, Chart


def accrual_chart(look: Look) -> list[Chart]:
    """One chart, or none for a single arm without dates."""
    protocol, arms = look.protocol, look.protocol.arms
    by_date = look.people.enrolment(arms) if look.people else []
    if by_date or len(arms) == 1 or not look.cut.path:
        return by_date
    noun = f"{protocol.endpoints[protocol.primary].evidence_noun}s"
    title, what = f"How the {noun} built up", f"{noun.capitalize()} on each arm"
    counts = [np.asarray(arm.evidence).tolist() for arm in look.cut.path]
    axis, x = Axis(title=f"{noun.capitalize()} known"), np.sum(counts, axis=0).tolist()
    return [build_up(title, what, axis, x, dict(zip(arms, counts, strict=True)))]
