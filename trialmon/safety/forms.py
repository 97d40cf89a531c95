from django import forms

from trialmon.trials.forms import reason_field
from trialmon.ui.forms import date_field
from trialmon_analyses.monitoring.adverse_events import GRADES, MAX_TERM_LENGTH, AdverseEvent

GRADE_NAMES = ("mild", "moderate", "severe", "life-threatening", "fatal")


class EventForm(forms.Form):
    participant = forms.CharField(label="Participant id", max_length=100)
    term = forms.CharField(max_length=MAX_TERM_LENGTH, help_text="Such as “nausea”.")
    grade = forms.TypedChoiceField(
        coerce=int,
        choices=[("", "Choose a grade")]
        + [(each, f"{each}, {name}") for each, name in zip(GRADES, GRADE_NAMES, strict=True)],
    )
    serious = forms.TypedChoiceField(
        coerce=lambda choice: choice == "True",
        choices=[(True, "Serious"), (False, "Not serious")],
        label="Seriousness",
        widget=forms.RadioSelect,
    )
    date = date_field("Date of onset")

    @property
    def event(self) -> AdverseEvent:
        given = self.cleaned_data
        participant, term = (" ".join(given[name].split()) for name in ("participant", "term"))
        return AdverseEvent(participant, term, given["grade"], given["serious"], given["date"])


class CorrectionForm(EventForm):
    participant = forms.CharField(label="Participant id", disabled=True)
    in_error = forms.BooleanField(label="Reported in error", required=False)
    reason = reason_field()


class LogFileForm(forms.Form):
    file = forms.FileField(
        label="File of adverse events",
        help_text="With the columns participant, term, grade, serious and date.",
    )
    reason = reason_field("Needed if the file changes a logged event.", required=False)
