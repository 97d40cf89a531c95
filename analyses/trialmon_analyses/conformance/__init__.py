"""Tries a protocol's plugins against their contracts: see docs/writing-a-plugin.md."""

from pathlib import Path

from ..monitoring import Protocol, read_protocol
from .allocators import check_allocator
from .analyses import check_analysis
from .outcome import Fault, Outcome
from .samples import samples_for

__all__ = ["Fault", "Outcome", "assert_conforms", "check_plugins"]


def check_plugins(protocol: Protocol) -> list[Outcome]:
    """An outcome for each analysis, and then one for the allocator."""
    found, samples = [], samples_for(protocol)
    for name in protocol.analyses:
        found.append(check_analysis(protocol, name, samples))
        if found[-1].faults:  # it may have changed the data, and the next must not be blamed
            samples = samples_for(protocol)
    return [*found, check_allocator(protocol, samples)]


def assert_conforms(protocol: Path | str) -> None:
    """For a test. It takes a protocol's file or its text, and fails with every fault found."""
    __tracebackhide__ = True
    source = protocol.read_bytes() if isinstance(protocol, Path) else protocol
    if faults := [fault for each in check_plugins(read_protocol(source)) for fault in each.faults]:
        raise AssertionError("\n".join(map(str, faults)))
