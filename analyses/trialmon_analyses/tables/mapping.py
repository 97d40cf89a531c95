"""A mapping from somewhere other than the protocol's own `[columns]`."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from ..monitoring.protocol import Protocol
from ..monitoring.protocol.columns import Columns
from ..monitoring.protocol.consistency import inconsistencies
from ..problems import Refusal, refuse_if_any
from ..settings import problems_of


def as_keys(columns: Columns) -> dict[str, Any]:
    """As it would be written under `[columns]`."""
    return columns.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def mapped(protocol: Protocol, keys: Mapping[str, Any]) -> Protocol:
    """The protocol with these keys as its `[columns]`."""
    try:
        changed = protocol.changed(columns=Columns.model_validate(keys))
    except ValidationError as error:
        raise Refusal(*(each.within("columns") for each in problems_of(error))) from None
    refuse_if_any(inconsistencies(changed))
    return changed
