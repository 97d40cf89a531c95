from django import template

from trialmon.reports.report import printed_numbers

register = template.Library()
register.filter(printed_numbers)
