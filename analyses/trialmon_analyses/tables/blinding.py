"""A file as a blinded reader may see it."""

import re
from dataclasses import replace

from ..monitoring.protocol import Protocol
from .cells import BLANKS
from .redcap import EVENT, event_of
from .sheet import Sheet, heading, plain

#: What a column of arms is often called, in trials at large and in CDISC's standards.
ARM_HEADING = re.compile(
    r"(redcap |study |actual |planned |act|treatment |trt |rand\w* )?"
    r"(arms?|armcd|rx|treat|treatment|trt|trt(\d\d)?[pa]n?|alloc|allocation|group)"
    r"|(randomi[sz]ed|assigned|allocated) to|(treatment |arm )?assignment|study drug"
)


def without_arms(protocol: Protocol, sheet: Sheet) -> Sheet:
    """Leaves out the columns that hold arms, so that no preview or problem can quote them.

    It goes by the file and the protocol alone. If it used the true arms, it would tell them.
    """
    columns, arms = protocol.columns, [re.escape(plain(arm)) for arm in protocol.arms]
    # As a word, whatever stands around it: "0_placebo", "placebo 100 mg".
    names_an_arm = re.compile(rf"(?<![^\W_])({'|'.join(arms)})(?![^\W_])").search
    # The protocol may give such a name to something else.
    wanted = [*protocol.entered, *(each.column or "" for each in columns.outcomes.values())]
    spared = {heading(name) for name in wanted if name}

    def holds_arms(index: int, name: str) -> bool:
        if name == heading(columns.arm.column or "arm"):
            return True
        if name in spared:
            return False
        top = {plain(row[index]) for row in sheet.rows[:200] if index < len(row)} - BLANKS
        found = [names_an_arm(each) for each in top]
        by_values = all(found) and any(m and len(m[0]) > 1 and m[0][0].isalpha() for m in found)
        return by_values or bool(ARM_HEADING.fullmatch(name))

    hidden = [i for i, name in enumerate(map(heading, sheet.header)) if holds_arms(i, name)]
    events = [index for name in EVENT for index in sheet.positions(name)]
    if not hidden and not events:
        return sheet

    def shown(row: list[str]) -> list[str]:
        cells = row + [""] * (len(sheet.header) - len(row))
        for index in events:
            cells[index] = event_of(cells[index])
        for index in reversed(hidden):
            del cells[index]
        return cells

    return replace(sheet, header=shown(sheet.header), rows=list(map(shown, sheet.rows)))
