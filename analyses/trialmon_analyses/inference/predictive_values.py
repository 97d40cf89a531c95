"""The predictive value of a diagnostic test, at a known or an uncertain prevalence.

The odds of the positive predictive value are the odds of the prevalence times sensitivity over the
false-positive rate. The negative one is the same with the well for the ill, specificity for
sensitivity and the false-negative rate below it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from .basics import Floats, Side
from .comparison import Ratio
from .distribution import Distribution
from .rate import Rate
from .three_rates import OfThreeRates, UniformRate


def predictive_value(
    right: Rate, wrong: Rate, prevalence: float | Rate | UniformRate
) -> Distribution:
    """Pr(a state | a result), from the rates of that result in the state and out of it."""
    if isinstance(prevalence, Rate | UniformRate):
        return _AtUncertainPrevalence(right, wrong, prevalence)
    if not 0 < prevalence < 1:
        raise ValueError("A prevalence must lie strictly between 0 and 1.")
    return _AtKnownPrevalence(Ratio(right, wrong), prevalence / (1 - prevalence))


@dataclass(frozen=True, eq=False)
class _AtKnownPrevalence(Distribution):
    ratio: Ratio
    odds: float

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.ratio.shape

    @property
    def _keeps_small_tails(self) -> bool:
        return self.ratio._keeps_small_tails

    def _tail(self, x: float, side: Side) -> Floats:
        return self.ratio.tail(x / (1 - x) / self.odds, side)

    def _density(self, x: Floats) -> Floats:
        return self.ratio._density(x / (1 - x) / self.odds) / (self.odds * (1 - x) ** 2)

    def _rough_quantile(self, p: Floats) -> Floats:
        return 1 / (1 + 1 / (self.odds * self.ratio._rough_quantile(p)))

    def _solve(self, p: Floats) -> Floats:
        odds = self.odds * np.minimum(self.ratio.quantile(p), 1e200)
        return odds / (1 + odds)


class _AtUncertainPrevalence(OfThreeRates):
    def __init__(self, right: Rate, wrong: Rate, prevalence: Rate | UniformRate) -> None:
        rates = [each for each in (right, wrong, prevalence) if isinstance(each, Rate)]
        if any(len(rate.components) > 1 for rate in rates):
            raise ValueError("An uncertain prevalence needs plain beta priors, not mixtures.")
        shapes = [shape for rate in rates for shape in (rate.components[0].a, rate.components[0].b)]
        super().__init__(shapes, prevalence if isinstance(prevalence, UniformRate) else None)

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    def _threshold(self, x: Floats, log_ratio: Floats) -> tuple[Floats, Floats]:
        log_odds = logit(x) - log_ratio
        prevalence = expit(log_odds)
        return prevalence, prevalence * (1 - prevalence) / (x * (1 - x))

    def _log_ratio_at(self, x: Floats, third: Floats) -> Floats:
        return np.asarray(logit(x) - logit(third))

    def _rough_quantile(self, p: Floats) -> Floats:
        ratio, third = self._single
        centre = ratio.mean + logit(np.median(third.landmarks))
        return np.asarray(expit(centre + (ratio.sd + 0.2) * ndtri(p)))
