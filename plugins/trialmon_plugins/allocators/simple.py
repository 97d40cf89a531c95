"""Simple randomisation: every assignment is independent of the others."""

from trialmon_analyses.allocation import Allocator


class Simple(Allocator):
    title = "Simple randomisation"

    def describe(self) -> str:
        return "Each participant is allocated at random, whatever the assignments before."
