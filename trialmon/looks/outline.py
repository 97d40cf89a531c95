"""A trial may hold thousands of looks. A page reads a line of each, and the whole of a few."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet

from .models import Look, Looks

#: Charts over time, and their tables, show at most this many looks.
MOST_DRAWN = 150


def outline(looks: QuerySet[Look]) -> list[Any]:
    """Each look's `pk`, `kind` and `signal`."""
    return list(looks.prefetch_related(None).values_list("pk", "kind", "signal", named=True))


def to_draw(looks: Looks, lines: Sequence[Any]) -> list[Look]:
    """Evenly spaced, and with the first, the last and the last planned."""
    spaced = np.linspace(0, len(lines) - 1, min(len(lines), MOST_DRAWN)).round().astype(int)
    planned = [each.pk for each in lines if each.kind == "planned"]
    return list(looks.light().filter(pk__in=[*(lines[at].pk for at in spaced), *planned[-1:]]))
