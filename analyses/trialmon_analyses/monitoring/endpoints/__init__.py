"""The types of endpoint."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from ...problems import suggestion
from .base import Count, Endpoint, Totals
from .binary import Beta, Binary, BinaryTotals
from .categorical import Categorical, CategoricalTotals, Dirichlet
from .continuous import Continuous, ContinuousTotals
from .entry import OutcomeField, TallyField
from .events import Events
from .followed import EventTotals, Followed, Gamma
from .time_to_event import SurvivalTotals, TimeToEvent

ENDPOINT_TYPES: dict[str, type[Endpoint]] = {
    "binary": Binary,
    "categorical": Categorical,
    "continuous": Continuous,
    "events": Events,
    "time_to_event": TimeToEvent,
}


def _of_its_type(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    name = str(data.get("type", ""))
    if name not in ENDPOINT_TYPES:
        found = f'The type "{name}" is unknown.' if name else "Give the endpoint's `type`."
        raise ValueError(f"{found} {suggestion(name, ENDPOINT_TYPES)}")
    return ENDPOINT_TYPES[name].model_validate(data)


AnyEndpoint = Annotated[SerializeAsAny[Endpoint], BeforeValidator(_of_its_type)]

__all__ = [
    "AnyEndpoint",
    "Beta",
    "Binary",
    "BinaryTotals",
    "Categorical",
    "CategoricalTotals",
    "Continuous",
    "ContinuousTotals",
    "Count",
    "Dirichlet",
    "Endpoint",
    "EventTotals",
    "Events",
    "Followed",
    "Gamma",
    "OutcomeField",
    "SurvivalTotals",
    "TallyField",
    "TimeToEvent",
    "Totals",
]
