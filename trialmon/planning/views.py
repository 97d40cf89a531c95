from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from trialmon.access.roles import Permission
from trialmon.trials.models import Member, ProtocolVersion
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.ui.forms import bound, refusals_as_messages, refusals_on
from trialmon.ui.sections import Section
from trialmon_analyses.blocks import Sentence, Table
from trialmon_analyses.design import calibration_blocks, comparison_blocks, decision_tables
from trialmon_analyses.design.report import design_sections, how_found
from trialmon_analyses.monitoring.sentences import describe_protocol
from trialmon_analyses.problems import Refusal

from . import actions
from .answer import engine_used, headlines
from .comparing import designs_for
from .forms import CalibrationForm, ComparisonForm, EvaluationForm
from .layout import strips
from .live import live_blocks, live_runs_for
from .models import Run, Runs

Context = dict[str, Any]


def _runs(member: Member) -> Runs:
    return Run.objects.of_the_design().filter(version__trial=member.trial).select_related("version")


def _evaluations(member: Member, version: ProtocolVersion) -> Context:
    """Where a version's evaluation stands, once a statistician's visit has started the first."""
    refused = []
    try:
        actions.evaluate_if_new(member=member, version=version)
    except Refusal as refusal:
        refused = [str(problem) for problem in refusal.problems]
    runs = _runs(member).filter(kind=Run.Kind.EVALUATION).defer("result")
    # Asked first: if the work ends while the page is built, the page must still refresh.
    running = runs.running().last()
    latest = runs.filter(version=version).last()
    return {
        "evaluating": running,
        "latest": latest,
        "problems": latest.problems if latest else refused,
        "evaluated": runs.filter(version=version, state=Run.State.DONE).last(),
    }


def _figures(run: Run) -> Context:
    protocol, evaluation = run.version.protocol, run.evaluation
    sections = design_sections(protocol, evaluation).items()
    context: Context = {"sections": [Section.of(title, blocks) for title, blocks in sections]}
    if evaluation.scenarios:
        context |= {
            "headlines": list(headlines(protocol, evaluation)),
            "engine": engine_used(evaluation),
            "how_found": list(how_found(protocol, evaluation)),
        }
    return context


def _calibration(member: Member) -> Context:
    runs = _runs(member).filter(kind=Run.Kind.CALIBRATION)
    context: Context = {"calibrating": runs.running().last()}
    context["calibrated"] = latest = runs.filter(version=member.trial.in_force).last()
    if latest and latest.state == Run.State.DONE:
        context["calibration"] = list(calibration_blocks(member.trial.protocol, latest.calibration))
    return context


def _as_run(member: Member) -> Context:
    if not member.can[Permission.SEE_RESULTS] or not (run := live_runs_for(member).last()):
        return {}
    blocks = live_blocks(run, member.trial.protocol, explain=True)
    return {"live": run, "as_run": Section.of("As the trial really ran", blocks)}


@trial_page()
def design(request: HttpRequest, member: Member) -> HttpResponse:
    version = member.trial.in_force
    if request.method == "POST":
        member.require(Permission.MANAGE)
    asked = version.runs.filter(kind=Run.Kind.EVALUATION).values_list("options", flat=True).last()
    evaluate = bound(EvaluationForm, request, "evaluate", initial=asked or actions.USUAL)
    if evaluate.is_valid():
        with refusals_on(evaluate):
            actions.start_evaluation(member=member, version=version, **evaluate.cleaned_data)
            return back_to("design", member)
    initial = _calibration_asked(version)
    calibrate = bound(
        CalibrationForm, request, "calibrate", protocol=version.protocol, initial=initial
    )
    if calibrate.is_valid():
        with refusals_on(calibrate):
            actions.start_calibration(member=member, **calibrate.cleaned_data)
            return back_to("design", member)
    context = _evaluations(member, version) | _as_run(member)
    if context["evaluated"]:
        context |= _figures(context["evaluated"])
    if member.can[Permission.MANAGE] and member.trial.is_draft:
        context |= _calibration(member)
    context |= {"evaluate": evaluate, "calibrate": calibrate}
    return page(request, member, "planning/design.html", **context)


def _calibration_asked(version: ProtocolVersion) -> Context:
    """The form starts as it was last sent for this trial."""
    runs = Run.objects.filter(version__trial=version.trial_id, kind=Run.Kind.CALIBRATION)
    asked = runs.values_list("options", flat=True).last()
    return {"seen": version.number, **(CalibrationForm.as_typed(asked) if asked else {})}


@require_POST
@trial_page(Permission.MANAGE)
def cancel(request: HttpRequest, member: Member, run_id: UUID) -> HttpResponse:
    with refusals_as_messages(request):
        actions.cancel(member=member, run=get_object_or_404(_runs(member), public_id=run_id))
    return back_to("design", member)


@require_POST
@trial_page(Permission.MANAGE)
def apply_calibration(request: HttpRequest, member: Member, run_id: UUID) -> HttpResponse:
    run = get_object_or_404(_runs(member), public_id=run_id)
    with refusals_as_messages(request):
        actions.apply_calibration(
            member=member, run=run, steady=request.POST.get("size") == "steady"
        )
        messages.success(request, f"The calibration is applied, in {member.trial.in_force}.")
    return back_to("design", member)


@trial_page()
def decision_table(request: HttpRequest, member: Member) -> HttpResponse:
    version, protocol = member.trial.in_force, member.trial.protocol
    context = _evaluations(member, version)
    # The tables owe nothing to simulation, so they need not wait for it.
    if run := version.runs.filter(kind=Run.Kind.EVALUATION).exclude(result=None).last():
        tables = Section.of("", decision_tables(protocol, run.evaluation))
        drawn = (each for each in tables.charts if not isinstance(each, Sentence | Table))
        maps = [(chart, strips(chart.table)) for chart in drawn]
        rules = describe_protocol(protocol).get("Rules", [])
        context |= {"run": run, "text": tables.text, "maps": maps, "rules": rules}
    return page(request, member, "planning/decision_table.html", **context)


@trial_page()
def compare(request: HttpRequest, member: Member) -> HttpResponse:
    designs = designs_for(member)
    own = [key for key, each in designs.items() if each.member == member]
    form = ComparisonForm(
        {"design": request.GET.getlist("design") or own[:2]},
        names={key: each.name for key, each in designs.items()},
    )
    compared, missing, waiting = {}, [], False
    for each in (designs[key] for key in form.cleaned_data["design"]) if form.is_valid() else ():
        found = _evaluations(each.member, each.version)
        if not each.version.protocol.scenarios:
            missing.append(f"{each.name} has no scenarios.")
        elif found["evaluated"]:
            compared[each.name] = (each.version.protocol, found["evaluated"].evaluation)
        elif found["latest"] and found["latest"].state == Run.State.RUNNING:
            waiting = True
        else:
            missing.append(" ".join([f"{each.name} has not been evaluated.", *found["problems"]]))
    context = {
        "form": form,
        "alone": len(designs) == 1,
        "section": Section.of("", comparison_blocks(compared)),
        "missing": missing,
        "waiting": waiting,
    }
    return page(request, member, "planning/compare.html", **context)
