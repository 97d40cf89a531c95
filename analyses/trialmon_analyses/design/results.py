"""What evaluating a design gives, whichever engine did it.

Store a result with `model_dump(mode="json")` and read it back with `model_validate`.
"""

from datetime import date
from typing import Literal

from ..blocks import Part


class AtLook(Part):
    """The chance that the trial ends at a planned look, with each signal."""

    planned: int | date
    success: float
    futility: float
    #: With the harm checks since the look before.
    harm: float
    #: A metric that a rule needs had no value. The trial is followed no further.
    not_evaluated: float = 0.0


class Size(Part):
    """The chance that the trial ends with this many participants enrolled."""

    size: int
    probability: float


class Estimation(Part):
    """How one parameter's estimate at stopping behaves, over repeated trials."""

    #: "rate", or "difference" for the arm's rate less the control's.
    parameter: str
    #: The mean of the observed value at stopping, less the true one.
    bias: float
    #: The same for the posterior mean.
    posterior_mean_bias: float
    #: The chance that the equal-tailed 95% credible interval holds the true value.
    coverage: float


class Figures(Part):
    """A design's figures under one scenario. None, or empty, where one does not apply."""

    #: These five add up to 1.
    success: float
    futility: float
    harm: float
    inconclusive: float
    not_evaluated: float = 0.0
    #: With binding futility rules and harm rules still obeyed.
    success_if_futility_ignored: float
    #: The mean number enrolled.
    expected_size: float
    #: For each arm, the mean over trials of its share of those enrolled.
    expected_share: dict[str, float]
    looks: list[AtLook]
    #: The distribution of the number enrolled, by rising size.
    sizes: list[Size]
    estimation: Estimation | None = None

    #: Under an adaptive rule: the mean number of bad outcomes fewer than with equal arms.
    failures_avoided: float | None = None
    #: The chance that the truly worse arm gets more participants than the better.
    worse_arm_gets_more: float | None = None
    #: With many arms: each arm's chance of being declared a success, and of being dropped.
    winner: dict[str, float] = {}
    dropped: dict[str, float] = {}
    #: From the first enrolment to the last look, where the scenario has an accrual rate.
    expected_duration_days: float | None = None
    #: On a primary endpoint that follows participants over time.
    expected_events: float | None = None


class WorstCase(Part):
    """The highest false-positive rate as the control's rate varies, futility ignored."""

    false_positives: float
    #: Each arm's rate where it is reached.
    rates: dict[str, float]
    #: The lowest and highest of the control's rates that were searched.
    searched: tuple[float, float]


class Characteristics(Figures):
    """One scenario's figures, and how they were found."""

    method: Literal["exact", "simulation"]
    #: Why this engine was used, and what it assumes, in a sentence or two.
    why: str = ""
    #: If simulated: how many trials, their seed, and each figure's standard error in its place.
    trials: int | None = None
    seed: int | None = None
    errors: Figures | None = None
    #: For a null scenario of two arms.
    worst_case: WorstCase | None = None
