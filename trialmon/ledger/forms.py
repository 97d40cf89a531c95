from typing import Any

from django import forms

from trialmon.trials.forms import reason_field
from trialmon.trials.models import Member
from trialmon.ui.forms import date_field
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.monitoring.tallies import Tally
from trialmon_analyses.phrasing import capitalised, spoken
from trialmon_analyses.settings import MAX_PARTICIPANTS

OUTCOMES = {
    "yes": (State.KNOWN, 1.0),
    "no": (State.KNOWN, 0.0),
    "lost": (State.LOST, 0.0),
    "pending": (State.PENDING, 0.0),
}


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
    participant = forms.CharField(widget=forms.HiddenInput)
    endpoint = forms.CharField(widget=forms.HiddenInput)
    outcome = forms.ChoiceField(
        choices=[(name, name.capitalize()) for name in OUTCOMES], widget=forms.RadioSelect
    )
    day = date_field("Date of the outcome", required=False)
    reason = reason_field("Needed to change an outcome that was recorded.", required=False)

    @property
    def facts(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        state, value = OUTCOMES[given.pop("outcome")]
        return given | {"state": state, "value": value}


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Data file", widget=forms.FileInput(attrs={"accept": ".csv,.tsv,.txt"})
    )
    replay = forms.BooleanField(
        label="Replay a finished trial",
        required=False,
        help_text="Hold every look that these data pass, as if they had come in one by one.",
    )

    def __init__(self, *args: Any, member: Member, **options: Any) -> None:
        super().__init__(*args, **options)
        if member.trial.batches or not member.can["manage"]:
            del self.fields["replay"]


class ConfirmUploadForm(forms.Form):
    seen = forms.CharField(widget=forms.HiddenInput, required=False)
    reason = reason_field()


class TotalsForm(forms.Form):
    day = date_field("Totals as of")
    reason = reason_field("Needed if a count falls, or to replace a date's totals.", required=False)

    def __init__(self, *args: Any, protocol: Protocol, **options: Any) -> None:
        super().__init__(*args, **options)
        self.cells: dict[tuple[str, str], dict[str, str]] = {}
        for name, endpoint in protocol.endpoints.items():
            for index, arm in enumerate(protocol.arms):
                counts = (*endpoint.tally_fields, "pending", "lost")
                self.cells[name, arm] = {count: f"{name}-{index}-{count}" for count in counts}
                for count, key in self.cells[name, arm].items():
                    label = f"{capitalised(spoken(name))} on {arm}: {count}"
                    self.fields[key] = forms.IntegerField(
                        label=label,
                        min_value=0,
                        max_value=MAX_PARTICIPANTS,
                        required=count in endpoint.tally_fields,
                        widget=forms.NumberInput(attrs={"aria-label": label}),
                    )

    def grids(self) -> dict[str, dict[str, dict[str, forms.BoundField]]]:
        """The fields by endpoint, arm and count."""
        grids: dict[str, dict[str, dict[str, forms.BoundField]]] = {}
        for (endpoint, arm), keys in self.cells.items():
            grids.setdefault(endpoint, {})[arm] = {count: self[key] for count, key in keys.items()}
        return grids

    @property
    def tallies(self) -> list[Tally]:
        given = self.cleaned_data
        return [
            Tally(
                given["day"], endpoint, arm, {count: given[key] or 0 for count, key in keys.items()}
            )
            for (endpoint, arm), keys in self.cells.items()
        ]
