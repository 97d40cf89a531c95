"""A whole protocol. Holding one loads no plugin, so a broken plugin cannot lock a trial out."""

from datetime import date, datetime
from functools import cached_property
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field, StringConstraints, ValidationInfo, field_validator

from ...allocation import ALLOCATORS, Allocator
from ...settings import Label, Name, OneOrMany, Settings
from ..endpoints import AnyEndpoint, Endpoint, Followed
from .columns import Columns
from .looks import Looks
from .rules import Condition, Rule
from .scenarios import Scenario

AT_ONCE = "_at_once"


class PluginChoice(Settings):
    """Any other key is one of the plugin's settings."""

    model_config = ConfigDict(extra="allow")

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_extra or {}


class Allocation(PluginChoice):
    plugin: str = Field(
        default="permuted_blocks",
        title="Rule",
        description="Leave it unstated if participants are randomised elsewhere.",
    )
    ratio: tuple[Annotated[int, Field(strict=True, ge=1, le=100)], ...] | None = Field(
        default=None,
        title="Ratio",
        description="A number for each arm in order, such as 2, 1. Blank is equal.",
    )


class AnalysisChoice(PluginChoice):
    plugin: str = Field(title="Method", description="Those that suit the endpoint are offered.")
    endpoint: str | None = Field(
        default=None, title="Endpoint", description="The one that is analysed."
    )


class Protocol(Settings):
    title: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)
    ] = Field(title="Title", description="The trial's name on every page and report.")
    arms: Annotated[OneOrMany[Label], Field(max_length=20)] = Field(
        title="Arms", description="Name them as your data do."
    )
    control: Label | None = Field(
        default=None, title="Control", description="Each other arm is compared with it."
    )
    timezone: str = Field(
        default="UTC", title="Time zone", description="Of every date, such as Europe/Paris."
    )
    treatment: Literal["masked", "open_label"] = Field(
        default="masked",
        title="Treatment",
        description="If masked, site staff do not see a participant's arm.",
    )
    results: Literal["closed", "shared"] = Field(
        default="closed",
        title="Interim results",
        description="If closed, only the statistician and the committee see them.",
    )
    entry: Literal["participants", "totals"] = Field(
        default="participants",
        title="Data arrive as",
        description="Totals are dated, cumulative counts for each arm.",
    )
    endpoints: Annotated[dict[Name, AnyEndpoint], Field(min_length=1, max_length=20)] = Field(
        title="Endpoints", description="What is measured. The first is the primary."
    )
    looks: Looks = Field(
        title="Looks", description="When the data are analysed: at even steps, or as you list."
    )
    allocation: Allocation = Field(
        default_factory=Allocation,
        title="Allocation",
        description="How each participant's arm is chosen.",
    )
    analyses: Annotated[dict[Name, AnalysisChoice], Field(max_length=30)] = Field(
        default={},
        title="Analyses",
        description="What is computed at each look, for the rules to use.",
    )
    rules: Annotated[tuple[Rule, ...], Field(max_length=50)] = Field(
        default=(), title="Rules", description="When a look advises stopping."
    )
    columns: Columns = Field(default_factory=Columns)
    scenarios: Annotated[dict[Label, Scenario], Field(max_length=200)] = Field(
        default={},
        title="Scenarios",
        description="Supposed truths. One with no effect gives the false positives, and one with"
        " an effect the power.",
    )

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f'"{name}" is not a time zone, as "Europe/Paris" is.') from None
        return name

    @field_validator("looks", mode="before")
    @classmethod
    def _follow_up_goes_by_events(cls, looks: Any, info: ValidationInfo) -> Any:
        primary = next(iter(info.data.get("endpoints", {}).values()), None)
        by_events = isinstance(primary, Followed) and isinstance(looks, dict)
        return {"count": "events", **looks} if by_events else looks

    @property
    def primary(self) -> str:
        return next(iter(self.endpoints))

    @property
    def entered(self) -> dict[str, Endpoint]:
        """The endpoints whose outcomes people enter, and files hold."""
        return {name: each for name, each in self.endpoints.items() if not each.logged_severity}

    @property
    def keeps_a_log(self) -> bool:
        """Whether the trial logs adverse events."""
        return len(self.entered) < len(self.endpoints)

    @property
    def ratio(self) -> tuple[int, ...]:
        return self.allocation.ratio or (1,) * len(self.arms)

    @property
    def compared_arms(self) -> tuple[str, ...]:
        """Every arm but the control."""
        return tuple(arm for arm in self.arms if arm != self.control)

    @cached_property
    def allocator(self) -> Allocator:
        return ALLOCATORS.configure(self.allocation.plugin, self.allocation.settings)

    def today(self) -> date:
        return datetime.now(ZoneInfo(self.timezone)).date()

    def plugin_of(self, analysis: str) -> str:
        return self.analyses[analysis.removesuffix(AT_ONCE)].plugin

    def endpoint_name(self, analysis: str) -> str:
        return self.analyses[analysis.removesuffix(AT_ONCE)].endpoint or self.primary

    def endpoint_of(self, analysis: str) -> Endpoint:
        return self.endpoints[self.endpoint_name(analysis)]

    def metric_of(self, rule: Rule, condition: Condition) -> str:
        """The metric a condition reads.

        A harm rule with `from` does not wait for outcome windows, so it reads a twin of the
        analysis, which counts events at once.
        """
        if rule.from_count and self.endpoint_of(condition.analysis).counts_at_once:
            return condition.metric.replace(".", f"{AT_ONCE}.", 1)
        return condition.metric

    @cached_property
    def harm_analyses(self) -> tuple[str, ...]:
        """The analyses that harm rules with `from` read."""
        rules = [rule for rule in self.rules if rule.from_count]
        metrics = [self.metric_of(rule, each) for rule in rules for each in rule.when]
        return tuple(dict.fromkeys(metric.partition(".")[0] for metric in metrics))

    @cached_property
    def check_analyses(self) -> tuple[str, ...]:
        """What a harm check runs: its rules' analyses, and those of the log, to show the events."""
        logged = (name for name in self.analyses if self.endpoint_of(name).logged_severity)
        return tuple(dict.fromkeys([*self.harm_analyses, *logged]))

    @cached_property
    def look_analyses(self) -> tuple[str, ...]:
        """The analyses that run at a look."""
        return tuple(dict.fromkeys([*self.analyses, *self.harm_analyses]))
