"""What each piece of a run computes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from trialmon_analyses.blocks import Part
from trialmon_analyses.design import calibrate, evaluate_exactly, plan_named
from trialmon_analyses.design.simulation import Plan, Sums, combine, run_chunk

from .live import against_the_design, held_looks, under_earlier_versions
from .models import Piece, Run

Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Outcome:
    result: Part | None = None
    #: How many chunks each scenario's simulation has, where some are now to be run.
    chunks: dict[str, int] = field(default_factory=dict)
    sums: Sums | None = None


def work_of(piece: Piece, progress: Progress) -> Callable[[], Outcome]:
    """A piece's work, with its rows read: heartbeats use the database while it runs."""
    run, protocol = piece.run, piece.run.version.protocol
    if run.kind == Run.Kind.LIVE:
        held, earlier = held_looks(run), under_earlier_versions(run)
        return lambda: Outcome(against_the_design(protocol, held, earlier))
    if run.kind == Run.Kind.CALIBRATION:
        return lambda: Outcome(calibrate(protocol, progress=progress, **run.options))
    if piece.step == Piece.Step.FIRST:
        return partial(_exact_parts, run, progress)
    if piece.step == Piece.Step.CHUNK:
        return lambda: Outcome(sums=run_chunk(_plan(run, piece.scenario), piece.chunk))
    run.refresh_from_db(fields=["result"])
    chunks = run.pieces.filter(step=Piece.Step.CHUNK)
    return partial(_combined, run, [(each.scenario, cast(Sums, each.sums)) for each in chunks])


def _plan(run: Run, scenario: str) -> Plan:
    protocol, trials, seed = run.version.protocol, run.options["trials"], run.options["seed"]
    return plan_named(protocol, scenario, trials=trials, seed=seed)


def _exact_parts(run: Run, progress: Progress) -> Outcome:
    progress(0, "Summing over the possible results")
    engine, trials = run.options["engine"], run.options["trials"]
    found = evaluate_exactly(run.version.protocol, engine=engine, trials=trials, estimation=True)
    return Outcome(found, {name: len(_plan(run, name).chunks) for name in found.to_simulate})


def _combined(run: Run, chunks: list[tuple[str, Sums]]) -> Outcome:
    evaluation = run.evaluation
    for name in evaluation.to_simulate:
        sums = [each for scenario, each in chunks if scenario == name]
        evaluation = evaluation.with_simulated(name, combine(_plan(run, name), sums))
    return Outcome(evaluation)
