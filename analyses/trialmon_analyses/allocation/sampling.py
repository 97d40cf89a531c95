"""What simulating an allocator costs, in the units of `inference.sampling`."""

from .contract import Allocator


def work_of_asking(allocator: Allocator, arms: int) -> int:
    """What one trial's probabilities cost. An unknown adaptive rule is costed as Thompson's."""
    return 20 * arms if allocator.adaptive and not allocator.enumerable else 1
