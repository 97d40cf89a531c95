from django import template

from ..actions import may_bundle, may_export_ledger, may_export_look

register = template.Library()
register.filter(may_bundle)
register.filter(may_export_ledger)
register.filter(may_export_look)
