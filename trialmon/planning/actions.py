"""What a statistician does with a design."""

from django.db import transaction

from trialmon.access.roles import Permission
from trialmon.trials.actions import revise_protocol
from trialmon.trials.history import log
from trialmon.trials.models import Member, ProtocolVersion
from trialmon_analyses.design import check_size
from trialmon_analyses.design.engines import TRIALS, Engine
from trialmon_analyses.phrasing import as_written
from trialmon_analyses.problems import Refusal

from .computing import begin, end
from .models import Run

USUAL = {"engine": "auto", "trials": TRIALS, "seed": 0}


def _require_manager_of(member: Member, version: ProtocolVersion) -> None:
    member.require(Permission.MANAGE)
    if version.trial_id != member.trial_id:
        raise Refusal("That design belongs to another trial.")


def start_evaluation(
    *,
    member: Member,
    version: ProtocolVersion,
    engine: Engine = "auto",
    trials: int = TRIALS,
    seed: int = 0,
) -> Run:
    """It takes the place of any that is running for this version."""
    _require_manager_of(member, version)
    check_size(version.protocol, engine=engine, trials=trials)
    with transaction.atomic():
        member.trial.hold()
        for earlier in version.runs.running().filter(kind=Run.Kind.EVALUATION):
            end(earlier, Run.State.CANCELLED)
        options = {"engine": engine, "trials": trials, "seed": seed}
        run = begin(version, Run.Kind.EVALUATION, options, member)
        log(member, f"Started {run}.", closed=False)
    return run


def evaluate_if_new(*, member: Member, version: ProtocolVersion) -> None:
    """Start a version's first evaluation, if this member may."""
    evaluations = version.runs.filter(kind=Run.Kind.EVALUATION)
    if member.can[Permission.MANAGE] and not evaluations.exists():
        start_evaluation(member=member, version=version)


@transaction.atomic
def start_calibration(
    *,
    member: Member,
    seen: int,
    false_positives: float,
    power: float | None = None,
    scenario: str | None = None,
    metric: str | None = None,
    control_rates: tuple[float, float] = (0.0, 1.0),
) -> Run:
    """If it has to simulate, it takes the trials and the seed of the latest evaluation."""
    member.require(Permission.MANAGE)
    trial = member.trial
    trial.hold()
    if not trial.is_draft:
        raise Refusal("The protocol is locked.")
    if trial.in_force.number != seen:
        raise Refusal("The protocol has changed since you opened this page. Open it again first.")
    for earlier in Run.objects.running().filter(version__trial=trial, kind=Run.Kind.CALIBRATION):
        end(earlier, Run.State.CANCELLED)
    evaluations = trial.in_force.runs.filter(kind=Run.Kind.EVALUATION)
    how = evaluations.values_list("options", flat=True).last() or USUAL
    options = {
        "false_positives": false_positives,
        "power": power,
        "scenario": scenario,
        "metric": metric,
        "control_rates": control_rates,
        "trials": how["trials"],
        "seed": how["seed"],
    }
    run = begin(trial.in_force, Run.Kind.CALIBRATION, options, member)
    log(member, f"Started {run}.", closed=False)
    return run


@transaction.atomic
def cancel(*, member: Member, run: Run) -> None:
    _require_manager_of(member, run.version)
    member.trial.hold()
    if run.kind == Run.Kind.LIVE or not end(run, Run.State.CANCELLED):
        raise Refusal("That has ended already, so there is nothing to cancel.")
    log(member, f"Cancelled {run}.", closed=False)


def apply_calibration(*, member: Member, run: Run, steady: bool = False) -> None:
    """Save the calibrated protocol as the draft's next version."""
    _require_manager_of(member, run.version)
    if run.kind != Run.Kind.CALIBRATION or run.state != Run.State.DONE:
        raise Refusal("There is no finished calibration to apply.")
    option = run.calibration.steady if steady else run.calibration.first
    if option is None:
        raise Refusal("This calibration has no steady size.")
    text = option.applied_to(run.version.text)
    size = f" and a final size of {option.size:,}" if option.size else ""
    with transaction.atomic():
        revise_protocol(member=member, protocol=text.encode(), seen=run.version.number)
        threshold = as_written(option.threshold)
        log(member, f"Applied {run}: a threshold of {threshold}{size}.", closed=False)
