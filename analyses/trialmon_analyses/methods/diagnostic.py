"""A diagnostic test: sensitivity, specificity and predictive values (Lecoutre, section 7)."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..inference import Rate
from ..inference.predictive_values import predictive_value
from ..inference.three_rates import UniformRate
from . import checks
from .checks import JEFFREYS_SHAPES, Shapes
from .results import Posterior


@dataclass(frozen=True)
class Diagnosis:
    sensitivity: Posterior
    specificity: Posterior
    #: The predictive values: Pr(ill | positive), which the cuts apply to, and Pr(well | negative).
    positive: Posterior
    negative: Posterior
    #: If it was estimated from a survey.
    prevalence: Posterior | None


def diagnosis(
    true_positives: int,
    ill: int,
    false_positives: int,
    well: int,
    *,
    prevalence: float | None = None,
    cases: int | None = None,
    surveyed: int | None = None,
    prevalence_range: Sequence[float] | None = None,
    prior: Shapes = JEFFREYS_SHAPES,
    cuts: Sequence[float] = (),
    level: float = 0.95,
) -> Diagnosis:
    """The prevalence is known, or seen as `cases` among `surveyed`, or uniform over a range.

    The prior is for each of the rates of a positive result, and for a surveyed prevalence.
    """
    checks.outcomes(true_positives, ill, ("true_positives", "ill"))
    checks.outcomes(false_positives, well, ("false_positives", "well"))

    def with_complement(events: int, total: int) -> tuple[Rate, Rate]:
        rate = checks.rate_after(events, total, prior)
        return rate, checks.rate_after(total - events, total, prior[::-1])

    sensitivity, missed = with_complement(true_positives, ill)
    alarms, specificity = with_complement(false_positives, well)
    is_survey = cases is not None or surveyed is not None
    if is_survey + (prevalence is not None) + (prevalence_range is not None) != 1:
        checks.refuse("prevalence", "Give just one of a known prevalence, a survey and a range.")
    shares: Sequence[float | Rate | UniformRate]
    if prevalence is not None:
        checks.fractions(prevalence=prevalence)
        shares = prevalence, 1 - prevalence
    elif prevalence_range is not None:
        ends = checks.numbers("prevalence_range", prevalence_range).tolist()
        if len(ends) != 2 or not checks.NEAREST <= ends[0] <= ends[1] - 1e-6 <= 1 - 2e-6:
            checks.refuse("prevalence_range", "Give a lower and a higher rate between 0 and 1.")
        shares = UniformRate(*ends), UniformRate(1 - ends[1], 1 - ends[0])
    elif cases is None or surveyed is None:
        missing = "cases" if cases is None else "surveyed"
        checks.refuse(missing, "A survey needs both its cases and its size.")
    else:
        checks.outcomes(cases, surveyed, ("cases", "surveyed"))
        shares = with_complement(cases, surveyed)
    with checks.blaming("prior"):
        positive = predictive_value(sensitivity, alarms, shares[0])
        negative = predictive_value(specificity, missed, shares[1])
    return Diagnosis(
        Posterior.of(sensitivity, level),
        Posterior.of(specificity, level),
        Posterior.of(positive, level, cuts),
        Posterior.of(negative, level),
        Posterior.of(shares[0], level) if isinstance(shares[0], Rate) else None,
    )
