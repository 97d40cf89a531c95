"""Which of several groups share one proportion, or one categorical distribution (Noël)."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from ..inference.dirichlet import (
    MAX_GROUPS,
    Partition,
    log_orderings,
    log_partition_marginals,
    partition_probabilities,
    partitions_of,
)
from . import checks
from .results import BayesFactor

MAX_CATEGORIES = 50


@dataclass(frozen=True)
class PartitionModel:
    #: Rows, numbered from 0, that share a distribution.
    blocks: Partition
    #: The log probability of the table, given its row totals.
    log_marginal: float
    against_pooled: BayesFactor
    #: From equal prior probabilities.
    probability: float


@dataclass(frozen=True)
class Partitions:
    best: PartitionModel
    named: PartitionModel | None
    #: From all rows alike to all different.
    models: tuple[PartitionModel, ...] = field(repr=False)


def partitions(
    table: ArrayLike, hypothesis: Sequence[Hashable] | None = None, prior: float = 1.0
) -> Partitions:
    """Weigh every partition of the rows. Each block has a symmetric Dirichlet(`prior`).

    A hypothesis gives each row a label, and says that rows with one label are alike.
    """
    cells = checks.counts("table", table)
    groups, categories = cells.shape
    if not 2 <= groups <= MAX_GROUPS:
        checks.refuse("table", f"From 2 to {MAX_GROUPS} groups can be partitioned, not {groups}.")
    if not 2 <= categories <= MAX_CATEGORIES:
        checks.refuse("table", f"Give from 2 to {MAX_CATEGORIES} columns, one for each category.")
    with checks.blaming("prior"):
        logs = log_partition_marginals(cells, prior) + log_orderings(cells).sum()
    pooled = float(logs[0])
    rows = zip(
        partitions_of(groups), logs.tolist(), partition_probabilities(logs).tolist(), strict=True
    )
    models = {
        blocks: PartitionModel(blocks, log, BayesFactor(log - pooled), probability)
        for blocks, log, probability in rows
    }
    named = None
    if hypothesis is not None:
        if len(hypothesis) != groups:
            checks.refuse("hypothesis", f"Give one label for each of the {groups} groups.")
        alike: dict[Hashable, tuple[int, ...]] = {}
        for row, label in enumerate(hypothesis):
            alike[label] = (*alike.get(label, ()), row)
        named = models[tuple(alike.values())]
    best = max(models.values(), key=lambda model: model.log_marginal)
    return Partitions(best, named, tuple(models.values()))
