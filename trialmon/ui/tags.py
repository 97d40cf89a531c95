"""Template filters that every page has."""

from collections.abc import Sequence

from django import template
from django.utils.html import format_html_join, json_script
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
    cells = (
        (head, format_html_join("", "<td>{}</td>", ((cell,) for cell in rest)))
        for head, *rest in rows
    )
    return format_html_join("", '<tr><th scope="row">{}</th>{}</tr>', cells)
