"""Template filters that every page has."""

from collections.abc import Sequence
from html import escape

from django import template
from django.utils.html import json_script
from django.utils.safestring import SafeString

from trialmon_analyses.phrasing import spoken

from .plots import Plotted, height_of, plot

register = template.Library()
register.filter(spoken)
register.filter(height_of)


@register.filter
def figure_script(block: Plotted) -> SafeString:
    return json_script(plot(block))


@register.filter
def table_rows(rows: Sequence[Sequence[str]]) -> SafeString:
    """In Python, as a template loop over a long table takes most of a page's time."""
    lines = (
        f'<tr><th scope="row">{head}</th>{"".join(f"<td>{cell}</td>" for cell in rest)}</tr>'
        for head, *rest in (map(escape, row) for row in rows)
    )
    return SafeString("".join(lines))
