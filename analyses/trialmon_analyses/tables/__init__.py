"""From a user's file to checked records."""

from ..monitoring.protocol import Protocol
from ..monitoring.records import Records
from ..monitoring.tallies import dated_totals, falls
from ..problems import refuse_if_any
from .participants import columns_of, read_participants
from .totals import columns_of_totals, read_tallies


def read_records(protocol: Protocol, data: bytes) -> Records:
    """A data file as the protocol says it is entered: by participant or as totals."""
    if protocol.entry == "participants":
        return read_participants(protocol, data)
    tallies = read_tallies(protocol, data)
    refuse_if_any(fall.problem for fall in falls(protocol, tallies))
    return dated_totals(protocol, tallies)


def expected_columns(protocol: Protocol) -> dict[str, bool]:
    """Each column of a live trial's data file, and whether it must be there."""
    if protocol.entry == "totals":
        return columns_of_totals(protocol)
    return dict(columns_of(protocol, need_ids=True))


__all__ = ["expected_columns", "read_participants", "read_records", "read_tallies"]
