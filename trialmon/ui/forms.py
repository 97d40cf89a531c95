"""How forms are drawn, bound, and given the reasons for a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, QueryDict

from trialmon_analyses.problems import Refusal

F = TypeVar("F", bound=forms.Form)
MOST_PROBLEMS = 1000


class Renderer(TemplatesSetting):
    form_template_name = "ui/form.html"
    field_template_name = "ui/field.html"


def date_field(label: str, *, required: bool = True) -> forms.DateField:
    """ISO only, which is what a date picker sends: 01/02/2030 could be either of two dates."""
    widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")
    return forms.DateField(
        label=label, required=required, widget=widget, input_formats=["%Y-%m-%d"]
    )


def bound(form: type[F], request: HttpRequest, prefix: str | None = None, **options: Any) -> F:
    """A form, with the request's data if it is the one that was sent."""
    sent = request.method == "POST" and (
        prefix is None or any(key.startswith(f"{prefix}-") for key in request.POST)
    )
    data = (request.POST, request.FILES) if sent else ()
    return form(*data, prefix=prefix, **options)  # type: ignore[misc]


def typed(sent: QueryDict, name: str) -> str:
    """Text that no form has cleaned, less any NUL, which PostgreSQL refuses in a query."""
    return sent.get(name, "").replace("\0", "")


def _lines(refusal: Refusal) -> list[str]:
    lines = [str(problem) for problem in refusal.problems[:MOST_PROBLEMS]]
    more = len(refusal.problems) - len(lines)
    return lines + [f"There are {more:,} more. `trialmon analyse` lists them all."] * bool(more)


@contextmanager
def refusals_on(form: forms.Form) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, forms.ValidationError(_lines(refusal)))


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        messages.error(request, " ".join(_lines(refusal)[:5]))
