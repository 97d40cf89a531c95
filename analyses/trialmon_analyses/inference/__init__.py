"""Exact Bayesian inference for binary endpoints. docs/methods/binary.md gives the formulas."""

from .basics import TIE, Counts, Flags, Floats, Side
from .bayes_factors import (
    EVIDENCE_SCALE,
    Alternative,
    Evidence,
    evidence_of,
    log_bf_equal_rates,
    log_bf_point_null,
)
from .best import probability_best
from .binomial_test import BinomialTest
from .claim import ONE_ARM_PARAMETERS, TWO_ARM_PARAMETERS, Claim, parameter_of
from .comparison import Difference, OddsRatio, Ratio
from .crossing import LooksAhead
from .distribution import Distribution, Interval
from .forecast import predictive_probability, winning_counts
from .futures import ImproperBeta, Progress
from .priors import effective_sample_size, robustified
from .rate import JEFFREYS, SHAPE_LIMITS, UNIFORM, BetaPrior, Odds, Rate
from .spending import AlphaSpending
from .z_test import TwoRateTest

__all__ = [
    "EVIDENCE_SCALE",
    "JEFFREYS",
    "ONE_ARM_PARAMETERS",
    "SHAPE_LIMITS",
    "TIE",
    "TWO_ARM_PARAMETERS",
    "UNIFORM",
    "AlphaSpending",
    "Alternative",
    "BetaPrior",
    "BinomialTest",
    "Claim",
    "Counts",
    "Difference",
    "Distribution",
    "Evidence",
    "Flags",
    "Floats",
    "ImproperBeta",
    "Interval",
    "LooksAhead",
    "Odds",
    "OddsRatio",
    "Progress",
    "Rate",
    "Ratio",
    "Side",
    "TwoRateTest",
    "effective_sample_size",
    "evidence_of",
    "log_bf_equal_rates",
    "log_bf_point_null",
    "parameter_of",
    "predictive_probability",
    "probability_best",
    "robustified",
    "winning_counts",
]
