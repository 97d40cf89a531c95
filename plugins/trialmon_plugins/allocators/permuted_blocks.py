"""Permuted blocks, which keep the arms close to their ratio."""

from trialmon_analyses.allocation import Allocator


class PermutedBlocks(Allocator):
    def describe(self) -> str:
        return "Participants are allocated in permuted blocks."
