import math
from datetime import date
from typing import Any

from django import forms

from trialmon.trials.forms import reason_field
from trialmon.trials.models import Member
from trialmon.ui.forms import date_field
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.endpoints import Endpoint, Followed, TimeToEvent
from trialmon_analyses.monitoring.endpoints.entry import TallyField
from trialmon_analyses.monitoring.endpoints.time_to_event import EVENT
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.monitoring.tallies import Tally
from trialmon_analyses.phrasing import as_written, capitalised, spoken

from .models import Outcome

NOT_KNOWN = {"lost": State.LOST, "pending": State.PENDING}
UNKNOWN_COUNTS = [
    TallyField(name, name.capitalize(), required=False) for name in ("pending", "lost")
]


class EnrolmentForm(forms.Form):
    participant = forms.CharField(label="Participant id", max_length=100)
    arm = forms.ChoiceField()
    site = forms.CharField(max_length=100, required=False)
    day = date_field("Date of enrolment", required=False)

    def __init__(self, *args: Any, member: Member, **options: Any) -> None:
        super().__init__(*args, **options)
        arms = member.trial.protocol.arms
        prompt = [("", "Choose an arm")] * (len(arms) > 1)
        self.fields["arm"] = forms.ChoiceField(choices=[*prompt, *((arm, arm) for arm in arms)])
        if member.site:
            del self.fields["site"]


class CorrectionForm(EnrolmentForm):
    participant = None  # type: ignore[assignment]
    in_error = forms.BooleanField(
        label="Enrolled in error", required=False, help_text="Left out of every later look."
    )
    reason = reason_field()


class OutcomeForm(forms.Form):
    """Built from what the endpoint declares. Its choices share buttons with lost and pending."""

    outcome = forms.ChoiceField()
    day = date_field("Date of the outcome", required=False)
    reason = reason_field("Needed to change an outcome that was recorded.", required=False)

    def __init__(
        self,
        *args: Any,
        endpoint: Endpoint,
        recorded: Outcome | None = None,
        enrolled: date | None = None,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        self.endpoint, self.enrolled = endpoint, enrolled
        self.chosen = next((each for each in endpoint.outcome_form if each.choices), None)
        self.known = self.chosen.choices if self.chosen else {"known": math.nan}
        self.boxes = [each for each in endpoint.outcome_form if not each.choices]
        choices = [(word, capitalised(word)) for word in {**self.known, **NOT_KNOWN}]
        self.fields["outcome"] = forms.ChoiceField(choices=choices, widget=forms.RadioSelect)
        for box in self.boxes:
            self.fields[box.fills] = forms.FloatField(label=box.label, required=False)
        self.order_fields(["outcome", "value", "extra"])
        self.initial = {"outcome": "known"} | (self._of(recorded) if recorded else {})
        if isinstance(endpoint, Followed):
            self._ask_for_follow_up()

    def _ask_for_follow_up(self) -> None:
        self.fields["reason"].help_text = "Needed for a correction, but not for longer follow-up."
        day = self.fields["day"]
        if not isinstance(self.endpoint, TimeToEvent):
            day.label = "Date of the last contact"
        elif self.enrolled:
            day.label = "Date of the event, or of the last contact"
            self.fields["value"].label = f"Or the {self.endpoint.unit} from enrolment"
            self.order_fields(["outcome", "day", "value"])
            if self.initial.get("day"):
                self.initial.pop("value", None)
        else:
            # With no date of enrolment, a date would give no time.
            del self.fields["day"]

    def _of(self, recorded: Outcome) -> dict[str, Any]:
        initial: dict[str, Any] = {"day": recorded.date, "extra": recorded.extra}
        if recorded.state == State.KNOWN:
            words = {number: word for word, number in self.known.items()}
            number = getattr(recorded, self.chosen.fills if self.chosen else "value")
            initial |= {"outcome": words.get(number, "known"), "value": recorded.value}
        return initial | ({"outcome": "lost"} if recorded.state == State.LOST else {})

    def _time_from_date(self, endpoint: TimeToEvent, enrolled: date) -> None:
        """The form shows what was recorded, so of a date and a time, the one just typed counts."""
        given = self.cleaned_data
        if not (day := given.get("day")):
            return
        days, time = (day - enrolled).days, given.get("value")
        if time is not None and "day" not in self.changed_data:
            given["day"] = None
        elif days < 0:
            self.add_error("day", f"This is before enrolment, on {as_written(enrolled)}.")
        elif time is None or "value" not in self.changed_data or endpoint.whole_days(time) == days:
            given["value"] = days / endpoint.days_in_unit
        else:
            self.add_error("value", "The date gives another time. Enter only one of them.")

    @property
    def _is_known(self) -> bool:
        """Whoever is lost after some follow-up keeps it."""
        given = self.cleaned_data
        if (word := given.get("outcome")) == "lost" and given.get("value") is None:
            return False
        return word in self.known

    def _check_follow_up(self) -> None:
        """The form opens on what was recorded, which must not be reused or dropped unawares."""
        given, changed = self.cleaned_data, set(self.changed_data)
        counted = given.get("value") is not None
        if isinstance(self.endpoint, TimeToEvent):
            at_last_contact = changed == {"outcome"} and self.initial.get("extra") is not None
            if at_last_contact and self.known.get(given.get("outcome", "")) == EVENT:
                cause = "Enter when the event was, or give a reason if it was at the last contact."
                self.add_error("day" if "day" in self.fields else "value", cause)
        elif isinstance(self.endpoint, Followed) and given.get("outcome") == "lost" and counted:
            cause = "Lost would discard this count. Keep it as known, up to the last contact."
            self.add_error("outcome", cause)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if isinstance(self.endpoint, TimeToEvent) and self.enrolled:
            self._time_from_date(self.endpoint, self.enrolled)
        self._check_follow_up()
        for box in self.boxes if self._is_known and "day" not in self.errors else ():
            number = given.get(box.fills)
            if box.fills in given and (
                cause := box.objection(math.nan if number is None else number)
            ):
                self.add_error(box.fills, cause)
        return given

    @property
    def facts(self) -> dict[str, Any]:
        """As `record_outcome` takes them."""
        given = dict(self.cleaned_data)
        word = given.pop("outcome")
        facts = {"state": State.KNOWN if self._is_known else NOT_KNOWN[word], "value": 0.0}
        if self.chosen and self._is_known:
            facts[self.chosen.fills] = self.known[word]
        return facts | given


def _figure_field(figure: TallyField, whose: str) -> forms.Field:
    label = f"{whose}: {figure.label.lower()}"
    kind = forms.IntegerField if figure.kind == "count" else forms.FloatField
    field = kind(
        label=label,
        required=figure.required,
        min_value=0 if figure.kind == "count" else None,
        max_value=int(figure.greatest),
    )
    field.widget.attrs["aria-label"] = label
    return field


class TotalsForm(forms.Form):
    day = date_field("Totals as of")
    reason = reason_field("Needed if a count falls, or to replace a date's totals.", required=False)

    def __init__(self, *args: Any, protocol: Protocol, **options: Any) -> None:
        super().__init__(*args, **options)
        self.cells: dict[tuple[str, str], dict[TallyField, str]] = {}
        for name, endpoint in protocol.endpoints.items():
            for index, arm in enumerate(protocol.arms):
                figures = (*endpoint.tally_form, *UNKNOWN_COUNTS)
                self.cells[name, arm] = {each: f"{name}-{index}-{each.name}" for each in figures}
                for figure, key in self.cells[name, arm].items():
                    self.fields[key] = _figure_field(
                        figure, f"{capitalised(spoken(name))} on {arm}"
                    )

    def grids(self) -> dict[str, dict[str, dict[str, forms.BoundField]]]:
        """The fields by endpoint, arm and heading."""
        grids: dict[str, dict[str, dict[str, forms.BoundField]]] = {}
        for (endpoint, arm), keys in self.cells.items():
            grids.setdefault(endpoint, {})[arm] = {f.label: self[key] for f, key in keys.items()}
        return grids

    @property
    def tallies(self) -> list[Tally]:
        given, tallies = self.cleaned_data, []
        for (endpoint, arm), keys in self.cells.items():
            counts = {each.name: given[key] for each, key in keys.items() if given[key] is not None}
            tallies.append(Tally(given["day"], endpoint, arm, dict.fromkeys(NOT_KNOWN, 0) | counts))
        return tallies
