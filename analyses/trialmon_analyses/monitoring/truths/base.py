"""What a simulation needs to know of a type of endpoint."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Nature(ABC):
    endpoint: Any

    @abstractmethod
    def objection(self, truth: Any, drift: float) -> str:
        """Why an arm cannot have this truth, if it cannot."""
