"""Evaluating and calibrating a design before the trial starts. docs/design.md is the guide."""

from .boundaries import Boundary
from .calibration import Calibration, Option, calibrate
from .charter import decision_tables
from .evaluation import (
    Evaluation,
    check_size,
    evaluate,
    evaluate_as_run,
    evaluate_exactly,
    evaluate_scenario,
    plan_named,
)
from .path import path_chart
from .report import calibration_blocks, comparison_blocks, design_blocks, summary
from .results import Characteristics

__all__ = [
    "Boundary",
    "Calibration",
    "Characteristics",
    "Evaluation",
    "Option",
    "calibrate",
    "calibration_blocks",
    "check_size",
    "comparison_blocks",
    "decision_tables",
    "design_blocks",
    "evaluate",
    "evaluate_as_run",
    "evaluate_exactly",
    "evaluate_scenario",
    "path_chart",
    "plan_named",
    "summary",
]
