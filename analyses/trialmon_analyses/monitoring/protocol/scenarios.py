"""`[scenarios.NAME]`: true values under which a design is evaluated."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import ConfigDict, Field

from ...phrasing import listed
from ...problems import Problem, suggestion
from ...settings import Number, Settings
from ..endpoints import Endpoint


class Scenario(Settings):
    """Any other key is an endpoint's name, with a value for each arm."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, dict[str, Number]] = Field(init=False)

    null: Annotated[bool, Field(strict=True)] = False

    @property
    def truths(self) -> dict[str, dict[str, float]]:
        return self.__pydantic_extra__

    def problems(self, endpoints: Mapping[str, Endpoint], arms: Sequence[str]) -> Iterator[Problem]:
        for name, values in self.truths.items():
            if name not in endpoints:
                choices = [*endpoints, *type(self).model_fields]
                yield Problem(name, f"This is not an endpoint. {suggestion(name, choices)}")
                continue
            for arm, value in values.items():
                if arm not in arms:
                    yield Problem(f"{name}.{arm}", f"This is not an arm. {suggestion(arm, arms)}")
                elif not 0 <= value <= 1:
                    yield Problem(f"{name}.{arm}", f"A rate lies between 0 and 1, not {value:g}.")
            if missing := [arm for arm in arms if arm not in values]:
                yield Problem(name, f"There is no value for {listed(missing)}.")
