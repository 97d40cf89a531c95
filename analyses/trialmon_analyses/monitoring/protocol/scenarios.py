"""`[scenarios.NAME]`: the truth under which a design is evaluated, and how the trial runs."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from ...phrasing import listed
from ...problems import Problem, suggestion
from ...settings import ALL_ARMS, Number, Settings
from ..endpoints import Endpoint, Followed
from ..truths import Truth, is_prior, nature_of

DAYS_A_MONTH = 365.25 / 12
#: The key of a setting that was given once for all arms or all endpoints.
_ALL = ALL_ARMS
_OnceOrByName = BeforeValidator(lambda given: given if isinstance(given, dict) else {_ALL: given})
_Chances = Annotated[dict[str, Annotated[Number, Field(ge=0, le=0.9)]], _OnceOrByName]


class Scenario(Settings):
    """Any other key is an endpoint's name, with a value or a prior for each arm."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, dict[str, Truth]] = Field(init=False)

    null: Annotated[bool, Field(strict=True)] = Field(
        default=False, title="A null scenario", description="Success here is a false positive."
    )
    accrual_per_month: Annotated[Number, Field(ge=0.01, le=1e6)] | None = Field(
        default=None,
        title="Enrolled per month",
        description="Participants arrive at random, at this average rate.",
    )
    opens_on: Annotated[date, Field(strict=True)] | None = Field(
        default=None,
        title="First enrolment",
        description="For looks on dates: a day such as 2030-01-15.",
    )
    delay_days: Annotated[dict[str, Annotated[Number, Field(ge=0, le=36_500)]], _OnceOrByName] = (
        Field(
            default={},
            title="Delay, in days",
            description="From enrolment until the outcome is recorded: once, or by endpoint.",
        )
    )
    loss_rate: _Chances = Field(
        default={},
        title="Share lost",
        description="The chance that a participant gives no outcome: once, or by arm.",
    )
    dropout_per_year: _Chances = Field(
        default={},
        title="Dropout per year",
        description="The chance that follow-up over time is cut short within a year: once, or by "
        "arm.",
    )
    drift: Annotated[dict[str, Number], _OnceOrByName] = Field(
        default={},
        title="Drift",
        description="Added to every arm's truth by the last planned participant: once, or by "
        "endpoint.",
    )

    @model_validator(mode="after")
    def _time_has_a_pace(self) -> Self:
        if self.accrual_per_month is None and any(self.delay_days.values()):
            raise ValueError("Give `accrual_per_month`, which says how many a delay holds up.")
        return self

    @property
    def truths(self) -> dict[str, dict[str, Truth]]:
        """For each endpoint and arm, a true value or a prior for it."""
        return self.__pydantic_extra__

    @property
    def has_priors(self) -> bool:
        truths = (truth for arms in self.truths.values() for truth in arms.values())
        return any(map(is_prior, truths))

    @property
    def is_ideal(self) -> bool:
        """Whether outcomes come at once, nobody is lost and nothing changes with time."""
        changes = [*self.loss_rate.values(), *self.drift.values()]
        return self.accrual_per_month is None and not any(changes)

    @property
    def is_plain(self) -> bool:
        """Whether it is an ideal trial at fixed true values, which can be summed exactly."""
        return self.is_ideal and not self.has_priors

    def values(self, endpoint: str, arms: Sequence[str]) -> tuple[float, ...]:
        """The arms' true rates, on a binary endpoint. A prior stands for its mean."""
        truths = [self.truths[endpoint][arm] for arm in arms]
        return tuple(each if isinstance(each, float) else _mean(each) for each in truths)

    def delay_of(self, endpoint: str) -> float:
        return _for(self.delay_days, endpoint)

    def loss_of(self, arm: str) -> float:
        return _for(self.loss_rate, arm)

    def dropout_of(self, arm: str) -> float:
        return _for(self.dropout_per_year, arm)

    def drift_of(self, endpoint: str) -> float:
        return _for(self.drift, endpoint)

    def problems(self, endpoints: Mapping[str, Endpoint], arms: Sequence[str]) -> Iterator[Problem]:
        yield from _strays("delay_days", self.delay_days, list(endpoints), "an endpoint")
        yield from _strays("drift", self.drift, list(endpoints), "an endpoint")
        yield from _strays("loss_rate", self.loss_rate, arms, "an arm")
        yield from _strays("dropout_per_year", self.dropout_per_year, arms, "an arm")
        followed = [name for name, each in endpoints.items() if isinstance(each, Followed)]
        if any(self.dropout_per_year.values()) and not followed:
            cause = "No endpoint follows participants over time. Give `loss_rate` instead."
            yield Problem("dropout_per_year", cause)
        # A delay given once is for whichever endpoints can have one.
        undelayed = followed if len(followed) < len(endpoints) else [*followed, _ALL]
        if any(self.delay_days.get(name) for name in undelayed):
            yield Problem("delay_days", "Events in follow-up are taken to be known on the day.")
        for name, truths in self.truths.items():
            if name not in endpoints:
                choices = [*endpoints, *type(self).model_fields]
                yield Problem(name, f"This is not an endpoint. {suggestion(name, choices)}")
                continue
            nature = nature_of(endpoints[name], truths)
            for arm, truth in truths.items():
                if arm not in arms:
                    yield Problem(f"{name}.{arm}", f"This is not an arm. {suggestion(arm, arms)}")
                elif nature.parsed(truth) is None:
                    yield Problem(f"{name}.{arm}", f"Give {nature.example}.")
                elif cause := nature.objection(truth, self.drift_of(name)):
                    yield Problem(f"{name}.{arm}", cause)
            if missing := [arm for arm in arms if arm not in truths]:
                yield Problem(name, f"There is no value for {listed(missing)}.")

    @model_validator(mode="before")
    @classmethod
    def _other_keys_are_tables(cls, data: Any) -> Any:
        for key, value in data.items() if isinstance(data, dict) else ():
            if key not in cls.model_fields and not isinstance(value, dict):
                hint = suggestion(key, cls.model_fields)
                raise ValueError(
                    f"`{key}` is neither a setting nor an endpoint with a value for each arm,"
                    f" such as {{ treatment = 0.4, control = 0.3 }}. {hint}"
                )
        return data


def _mean(prior: Any) -> float:
    return float(prior.distribution.updated(0, 0).mean())


def _for(setting: Mapping[str, float], name: str) -> float:
    return setting.get(name, setting.get(_ALL, 0.0))


def _strays(
    key: str, setting: Mapping[str, float], names: Sequence[str], kind: str
) -> Iterator[Problem]:
    for name in setting:
        if name not in (_ALL, *names):
            yield Problem(f"{key}.{name}", f"This is not {kind}. {suggestion(name, names)}")
