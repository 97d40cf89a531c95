"""From a user's file to checked records."""

from collections.abc import Mapping

from ..monitoring.protocol import Protocol
from ..monitoring.records import Records
from ..monitoring.tallies import dated_totals, falls
from ..problems import Refusal, refuse_if_any
from .participants import Arms, columns_of, read_participants
from .randomisation import joined, read_list
from .totals import columns_of_totals, read_tallies


def read_records(
    protocol: Protocol,
    data: bytes,
    arms: Mapping[str, int] | None = None,
    notes: list[str] | None = None,
) -> Records:
    """A data file as the protocol says it is entered: by participant or as totals.

    `arms` is a randomisation list, from `read_list`.
    """
    if protocol.entry == "participants":
        if arms is not None:
            file = read_participants(protocol, data, need_ids=True, arms="hidden", notes=notes)
            return joined(protocol, file, arms)
        if protocol.columns.randomisation_list and len(protocol.arms) > 1:
            raise Refusal("The protocol takes arms from a randomisation list, and none was given.")
        return read_participants(protocol, data, notes=notes)
    tallies = read_tallies(protocol, data)
    refuse_if_any(fall.problem for fall in falls(protocol, tallies))
    return dated_totals(protocol, tallies)


def expected_columns(protocol: Protocol, arms: Arms = "needed") -> dict[str, bool]:
    """Each column of a live trial's data file, and whether it must be there."""
    if protocol.entry == "totals":
        return columns_of_totals(protocol)
    return dict(columns_of(protocol, need_ids=True, arms=arms))


__all__ = ["expected_columns", "read_list", "read_participants", "read_records", "read_tallies"]
