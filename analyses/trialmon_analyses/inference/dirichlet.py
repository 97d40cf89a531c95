"""Categorical outcomes under a Dirichlet prior, and which groups share one distribution.

Counts have their categories on the last axis and, for partitions, their groups on the one before.
Any axes before those are the batch.
"""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
from scipy.special import gammaln, softmax

from .basics import Counts, Floats, as_counts
from .rate import SHAPE_LIMITS

#: Blocks of groups, numbered from 0. Each block is in order, and so are their first members.
Partition: TypeAlias = tuple[tuple[int, ...], ...]

MAX_GROUPS = 8
"""Eight groups have 4,140 partitions."""


def log_marginal(counts: Counts, prior: Sequence[float] | float = 1.0) -> Floats:
    """The log prior probability of the outcomes in their order: no multinomial coefficient."""
    counts, shapes = as_counts(counts, "Counts"), np.asarray(prior, float)
    if shapes.shape not in ((), counts.shape[-1:]):
        raise ValueError("A Dirichlet prior has one shape for all categories, or one for each.")
    if not ((shapes >= SHAPE_LIMITS[0]) & (shapes <= SHAPE_LIMITS[1])).all():
        raise ValueError("Each shape of a Dirichlet prior must be from 0.001 to 1,000,000.")
    shapes = np.broadcast_to(shapes, counts.shape[-1:])
    cells = (gammaln(counts + shapes) - gammaln(shapes)).sum(axis=-1)
    return np.asarray(cells + gammaln(shapes.sum()) - gammaln(counts.sum(axis=-1) + shapes.sum()))


def log_orderings(counts: Counts) -> Floats:
    """The log multinomial coefficient."""
    return np.asarray(gammaln(counts.sum(axis=-1) + 1) - gammaln(counts + 1).sum(axis=-1))


@cache
def partitions_of(groups: int) -> tuple[Partition, ...]:
    """Every partition, from all groups alike to all different."""
    if not 1 <= groups <= MAX_GROUPS:
        raise ValueError(f"At most {MAX_GROUPS} groups can be partitioned, and at least one.")
    if groups == 1:
        return (((0,),),)
    new = (groups - 1,)
    found: list[Partition] = []
    for blocks in partitions_of(groups - 1):
        found += [(*blocks[:i], block + new, *blocks[i + 1 :]) for i, block in enumerate(blocks)]
        found.append((*blocks, new))
    return tuple(found)


@cache
def _incidence(groups: int) -> tuple[Counts, Floats]:
    """Which groups each possible block holds, and which blocks each partition holds."""
    partitions = partitions_of(groups)
    members = np.arange(2**groups)[:, None] >> np.arange(groups) & 1
    blocks = np.zeros((2**groups, len(partitions)))
    for column, partition in enumerate(partitions):
        blocks[[sum(1 << group for group in block) for block in partition], column] = 1
    return members, blocks


def log_partition_marginals(counts: Counts, prior: Sequence[float] | float = 1.0) -> Floats:
    """`log_marginal` under each of `partitions_of`, on the last axis; each block has the prior."""
    counts = as_counts(counts, "Counts")
    members, blocks = _incidence(counts.shape[-2])
    return np.asarray(log_marginal(members @ counts, prior) @ blocks)


def partition_probabilities(log_marginals: Floats) -> Floats:
    """The posterior probabilities of partitions that were equally probable beforehand."""
    return np.asarray(softmax(log_marginals, axis=-1))
