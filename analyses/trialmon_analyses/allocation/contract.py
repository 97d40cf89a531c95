"""What an allocator plugin is."""

from abc import abstractmethod
from typing import ClassVar

from ..registry import Registry
from ..settings import Settings


class Allocator(Settings):
    """An allocation rule. Its fields are its settings under `[allocation]`."""

    #: Whether outcomes steer it. If not, the arms fill in the protocol's ratio.
    adaptive: ClassVar[bool] = False
    #: The number of arms it serves, if it does not serve any number.
    arms: ClassVar[int | None] = None

    @abstractmethod
    def describe(self) -> str:
        """The rule in a sentence."""


ALLOCATORS = Registry("trialmon.allocators", Allocator)  # type: ignore[type-abstract]
