"""The protocol file's sections, as frozen models."""

from .columns import Column, DateColumn, OutcomeColumn
from .looks import Looks, Planned
from .model import AT_ONCE, Protocol
from .rules import Comparison, Condition, Rule
from .scenarios import Scenario

__all__ = [
    "AT_ONCE",
    "Column",
    "Comparison",
    "Condition",
    "DateColumn",
    "Looks",
    "OutcomeColumn",
    "Planned",
    "Protocol",
    "Rule",
    "Scenario",
]
