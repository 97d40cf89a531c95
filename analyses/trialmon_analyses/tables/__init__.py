"""From a user's file to checked records."""

from ..monitoring.protocol import Protocol
from ..monitoring.records import Records
from ..monitoring.tallies import dated_totals, falls
from ..problems import refuse_if_any
from .participants import read_participants
from .totals import read_tallies


def read_records(protocol: Protocol, data: bytes) -> Records:
    """A data file as the protocol says it is entered: by participant or as totals."""
    if protocol.entry == "participants":
        return read_participants(protocol, data)
    tallies = read_tallies(protocol, data)
    refuse_if_any(falls(protocol, tallies))
    return dated_totals(protocol, tallies)


__all__ = ["read_participants", "read_records", "read_tallies"]
