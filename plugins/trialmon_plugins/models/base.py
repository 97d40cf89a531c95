"""What the plugins ask of a type of endpoint."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from trialmon_analyses.inference import Alternative, Counts, Floats
from trialmon_analyses.monitoring import Context, Question
from trialmon_analyses.phrasing import listed, spoken
from trialmon_analyses.problems import Problem, suggestion

from ..parameters import Parameter, direction_of_benefit


@dataclass(frozen=True)
class Model(ABC):
    """A plugin serves the types whose models define the optional methods that it calls.

    Whatever takes a context is batched, and gives NaN where the data allow no answer.
    """

    question: Question
    categories: tuple[str, ...] = ()

    #: What a null states, of one arm.
    unit: ClassVar[str]

    @classmethod
    def of(cls, question: Question, categories: tuple[str, ...]) -> "Self | Model":
        return cls(question, categories)

    @property
    @abstractmethod
    def parameters(self) -> Mapping[str, Parameter]: ...

    @property
    @abstractmethod
    def quantity(self) -> str:
        """What is compared between arms, to follow "the": "response rate"."""

    @property
    def direction(self) -> int:
        """1 if more of the quantity is good for the arm, -1 if less is, 0 if neither."""
        return direction_of_benefit(self.question)

    @property
    def name(self) -> str:
        return spoken(self.question.endpoint_name)

    def problems(self) -> Iterator[Problem]:
        if self.categories:
            yield Problem("categories", "Only a categorical endpoint has categories.")

    def fitting_parameters(self) -> Iterator[Parameter]:
        """Those that suit the arms and the endpoint, though they may need a further setting."""
        for name, each in self.parameters.items():
            faults = {problem.place for problem in self.parameter_problems(name)}
            if len(each.sides(self.question)) == each.arms and "parameter" not in faults:
                yield each

    def parameter_problems(self, name: str) -> Iterator[Problem]:
        arms, found = len(self.question.arms), self.parameters.get(name)
        if found is None:
            cause = f'A {spoken(self.question.endpoint.type)} endpoint has no "{name:.60}".'
            yield Problem("parameter", f"{cause} {suggestion(name, self.parameters)}")
        elif len(found.sides(self.question)) != found.arms:
            fitting = [f'"{each.name}"' for each in self.parameters.values() if each.arms == arms]
            cause = f"With {'one arm' if arms == 1 else 'a control'}, the parameter is"
            yield Problem("parameter", f"{cause} {listed(fitting, 'or')}.{self._hint()}")

    def _hint(self) -> str:
        """Another way to get the parameter that does not fit the arms."""
        return ""

    def null_problems(self, null: Any) -> Iterator[Problem]:
        if len(self.question.arms) == 1 and null is None:
            yield Problem("null", f"With one arm, give the {self.unit} under the null.")
        elif len(self.question.arms) == 2 and null is not None:
            cause = f"With a control, the null is equal {self.unit}s. Remove this key."
            yield Problem("null", cause)
        elif null is not None and (cause := self._null_objection(null)):
            yield Problem("null", cause)

    def _null_objection(self, null: Any) -> str:
        return "" if isinstance(null, float) else "Give one number."

    def obstacle(self, context: Context) -> str:
        """Why one look's data give no answer. It is asked only if a metric is NaN."""
        return "These data allow no answer."

    def bayes_factor_problems(self, prior: Any, alternative: Alternative) -> Iterator[Problem]:
        return iter(())

    def bayes_factor_prior(self, stated: Any) -> Any:
        """The stated prior, or the default."""
        raise NotImplementedError

    def log_bayes_factor(
        self, context: Context, null: Any, prior: Any, alternative: Alternative
    ) -> Floats:
        raise NotImplementedError

    def best_problems(self) -> Iterator[Problem]:
        return iter(())

    def best(self, context: Context, thresholds: Sequence[Sequence[float]]) -> Floats:
        """Each arm's chance of being the best, on the last axis. The thresholds are by arm."""
        raise NotImplementedError

    def z_problems(self) -> Iterator[Problem]:
        return iter(())

    def name_of_z(self) -> str:
        raise NotImplementedError

    def z(self, context: Context, null: float | None) -> Floats:
        """Standard normal under the null, and positive where the arm lies above it."""
        raise NotImplementedError

    def assumed_problems(self) -> Iterator[Problem]:
        """What keeps `drift` from being worked out."""
        yield Problem("assumed", "Only rates can be assumed. Remove this key.")

    def drift(self, assumed: Mapping[str, float], null: float | None) -> float:
        """The mean of z at an information of 1, if each arm has its assumed value."""
        raise NotImplementedError

    def table(self, context: Context) -> Counts:
        """The counts, by arm and then by category on the last two axes."""
        raise NotImplementedError
