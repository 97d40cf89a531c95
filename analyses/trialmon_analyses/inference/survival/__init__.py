"""Times to an event, and counts over exposure. docs/methods/survival.md gives the formulas."""

from .counts import forecast_at_events, forecast_at_exposure
from .forecast import Chance, End, Followed, LogRankTest, Outlook
from .hazards import GammaPrior, Hazards, events_and_exposure
from .kaplan_meier import KaplanMeier, kaplan_meier
from .log_rank import LogRank, log_rank
from .parameters import HazardClaim, posterior_of
from .waiting import Accrual, Course, UntilEvent, UntilOutcome, simulated_waits

__all__ = [
    "Accrual",
    "Chance",
    "Course",
    "End",
    "Followed",
    "GammaPrior",
    "HazardClaim",
    "Hazards",
    "KaplanMeier",
    "LogRank",
    "LogRankTest",
    "Outlook",
    "UntilEvent",
    "UntilOutcome",
    "events_and_exposure",
    "forecast_at_events",
    "forecast_at_exposure",
    "kaplan_meier",
    "log_rank",
    "posterior_of",
    "simulated_waits",
]
