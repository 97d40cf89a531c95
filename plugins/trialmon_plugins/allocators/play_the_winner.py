"""Zelen's play-the-winner rule (Lecoutre, section 6)."""

from trialmon_analyses.allocation import Allocator


class PlayTheWinner(Allocator):
    adaptive = True
    arms = 2

    def describe(self) -> str:
        return (
            "Allocation follows Zelen's play-the-winner rule: the first arm is drawn at random,"
            " and then the arm stays after a success and switches after a failure."
        )
