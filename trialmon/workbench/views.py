"""One page shows any question. Inputs come only in POST bodies, since addresses get logged."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST, require_safe
from pydantic import TypeAdapter, ValidationError

from trialmon_analyses import workbench
from trialmon_analyses.problems import Problem, Refusal

MAX_BODY_BYTES = 1_000_000
_INPUTS = TypeAdapter(dict[str, str])


def _declared(slug: str) -> type[workbench.Question]:
    if slug not in workbench.QUESTIONS:
        raise Http404
    return workbench.QUESTIONS[slug]


def _heading(declared: type[workbench.Question]) -> dict[str, Any]:
    """A template would call the class itself."""
    names = {name: getattr(declared, name) for name in ("slug", "title", "group")}
    return names | {"purpose": declared.purpose()}


def _answered(slug: str, inputs: dict[str, str]) -> dict[str, Any]:
    """The answer, and the inputs behind it, which a printed page shows in place of the form."""
    found = workbench.answer(slug, inputs)
    given = [
        (field.title, dict(field.choices).get(text, text))
        for field in _declared(slug).form()
        if (text := inputs.get(field.name, field.example).strip())
    ]
    sentence, *blocks = found.blocks
    return {"sentence": sentence, "blocks": blocks, "python": found.python, "given": given}


def _refused(status: int, *problems: Problem) -> JsonResponse:
    # A place such as "cuts.2" lies within the field "cuts".
    listed = [{"field": each.place.partition(".")[0], "cause": each.cause} for each in problems]
    return JsonResponse({"problems": listed}, status=status)


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    questions = [_heading(each) for each in workbench.QUESTIONS.values()]
    return render(request, "workbench/index.html", {"questions": questions})


@require_safe
def question(request: HttpRequest, slug: str) -> HttpResponse:
    declared = _declared(slug)
    page = _heading(declared) | {"source": declared.source, "fields": declared.form()}
    return render(request, "workbench/question.html", page | _answered(slug, {}))


@require_POST
def answer(request: HttpRequest, slug: str) -> HttpResponse:
    """From a JSON object of each field's text to the answer as HTML, or to its problems."""
    names = _declared(slug).model_fields
    body = request.read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        return _refused(413, Problem("", f"The inputs may take up {MAX_BODY_BYTES:,} bytes."))
    try:
        inputs = _INPUTS.validate_json(body)
    except ValidationError:
        return _refused(400, Problem("", "Send a JSON object with the text of each field."))
    if not inputs.keys() <= names.keys():
        return _refused(400, Problem("", f"The fields are: {', '.join(names)}."))
    try:
        context = _answered(slug, inputs)
    except Refusal as refusal:
        return _refused(422, *refusal.problems)
    return JsonResponse({"html": render_to_string("workbench/answer.html", context)})
