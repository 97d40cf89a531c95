"""A question of the Workbench: a form, the function that answers it, and how to show the answer."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, is_dataclass
from typing import Any, ClassVar

from pydantic import ValidationInfo, field_validator

from ..blocks import Block
from ..settings import Settings
from .fields import FormField


@dataclass(frozen=True)
class Answer:
    #: A sentence first, then charts and tables.
    blocks: list[Block]
    #: One line that gives the same result.
    python: str


class Question(Settings):
    """Fields are named as the function's arguments are, so its refusals land beside them.

    Their defaults are the example from the texts. The docstring says what the page is for.
    """

    slug: ClassVar[str]
    title: ClassVar[str]
    group: ClassVar[str]
    source: ClassVar[str]
    function: ClassVar[Callable[..., Any]]

    @classmethod
    def purpose(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @classmethod
    def form(cls) -> list[FormField]:
        return [FormField.of(name, info) for name, info in cls.model_fields.items()]

    @field_validator("*", mode="before")
    @classmethod
    def _read_text(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str):
            return value
        name = info.field_name or ""
        return FormField.of(name, cls.model_fields[name]).read(value)

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}

    @abstractmethod
    def explain(self, result: Any) -> Iterable[Block]: ...

    def answer(self) -> Answer:
        function, arguments = type(self).function, self.arguments()
        blocks = list(self.explain(function(**arguments)))
        usual = inspect.signature(function).parameters
        written = ", ".join(
            f"{name}={'methods.' * is_dataclass(value)}{value!r}"
            for name, value in arguments.items()
            if value != usual[name].default
        )
        call = f"methods.{function.__name__}({written})"
        return Answer(blocks, f"from trialmon_analyses import methods; {call}")
