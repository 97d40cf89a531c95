"""Protocols, the contract for analysis plugins, rules and looks."""

from ..blocks import Axis, Band, Block, Chart, Mark, Sentence, Series, Table
from .contract import Analysis, Context, Estimate, Metric, Question
from .endpoints import Beta, BinaryTotals
from .look import Look, analyse, replay_looks
from .protocol import Protocol
from .reading import read_protocol
from .verdict import Signal

__all__ = [
    "Analysis",
    "Axis",
    "Band",
    "Beta",
    "BinaryTotals",
    "Block",
    "Chart",
    "Context",
    "Estimate",
    "Look",
    "Mark",
    "Metric",
    "Protocol",
    "Question",
    "Sentence",
    "Series",
    "Signal",
    "Table",
    "analyse",
    "read_protocol",
    "replay_looks",
]
