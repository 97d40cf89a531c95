from typing import Any

from django import forms

from trialmon.access.identity import IdentityForm
from trialmon.looks.models import PARTIAL_KINDS, Look
from trialmon.trials.forms import reason_field
from trialmon.trials.models import Trial
from trialmon_analyses.phrasing import listed

from .deciding import STALE, change_for
from .models import Course
from .reading import Reading
from .reviewing import MAX_MINUTES_MB, MAX_TEXT

EFFECTS: dict[str | None, str] = {
    "resume": "reopens enrolment",
    "pause": "closes enrolment for now",
    "stop": "closes enrolment for good",
}


def _text(label: str, help_text: str, *, rows: int = 3, required: bool = False) -> forms.CharField:
    widget = forms.Textarea(attrs={"rows": rows})
    return forms.CharField(
        label=label, help_text=help_text, max_length=MAX_TEXT, widget=widget, required=required
    )


def _shown_again(form: forms.Form, **values: str) -> None:
    """A form that comes back refused is on a fresh page, and must answer for that one."""
    form.initial = {**form.initial, **values}
    if form.is_bound:
        sent = {name: form.data[name] for name in form.data}
        form.data = sent | {form.add_prefix(name): value for name, value in values.items()}


class ReleaseForm(forms.Form):
    remarks = _text("Your comments", "They follow the answer at the front of the report.", rows=8)
    safety_only = forms.BooleanField(
        label="On safety alone",
        required=False,
        help_text="The report leaves out efficacy. Members can still open this look's own page; to"
        " keep efficacy from them, hold a safety look and release that.",
    )
    coded = forms.BooleanField(
        label="Show the arms as A and B",
        required=False,
        help_text="In the report and in your comments. The trial's other pages still name them.",
    )

    def __init__(self, *args: Any, look: Look, **options: Any) -> None:
        super().__init__(*args, **options)
        if look.kind in PARTIAL_KINDS:
            del self.fields["safety_only"]
        if len(look.protocol.arms) == 1:
            del self.fields["coded"]


class WithdrawForm(forms.Form):
    reason = reason_field("The committee is told. Nobody else learns that there was a review.")


class CommentForm(forms.Form):
    text = _text("Your comment", "For the committee and the statistician, for good.", required=True)


class MinutesForm(forms.Form):
    file = forms.FileField(
        label="A file of minutes", max_length=255, help_text=f"At most {MAX_MINUTES_MB} MB."
    )


class SignForm(IdentityForm):
    course = forms.ChoiceField(
        label="The committee recommends to", choices=Course, widget=forms.RadioSelect
    )
    reason = _text(
        "Closed reason",
        "Needed if you depart from the signal. Only the committee and the statistician read it.",
    )
    words = _text(
        "Words for the sponsor",
        "Needed for Modify. These words leave the closed circle: give no result, and do not say"
        " which arm is ahead.",
    )
    acknowledged = forms.BooleanField(label="I have read the warnings above", required=False)
    head = forms.CharField(widget=forms.HiddenInput, max_length=64)
    fingerprint = forms.CharField(widget=forms.HiddenInput, max_length=64)

    #: What is signed. The other fields prove who signs it.
    OWN = ("course", "reason", "words", "acknowledged", "head", "fingerprint")

    def __init__(self, *args: Any, reading: Reading, **options: Any) -> None:
        super().__init__(*args, **options)
        self.reading = reading
        self.order_fields(self.OWN)
        self.fields["course"].help_text = (
            f"To follow the signal is to {listed(reading.in_keeping, 'or')}."
            if reading.in_keeping
            else "This look gave no advice, so any recommendation needs a reason."
        )

    def clean(self) -> None:
        """The action checks this too. Here, a slip does not use up a second factor's code."""
        if self.errors.keys() & set(self.OWN):
            return
        said = [self.cleaned_data[each] for each in ("course", "words", "reason", "acknowledged")]
        if self.cleaned_data["fingerprint"] != self.reading.fingerprint:
            raise forms.ValidationError(STALE)
        for part, ask in self.reading.omissions(*said).items():
            self.add_error(part, ask)

    def offer(self) -> None:
        """Make it ready to be shown. Warnings are acknowledged afresh on each page."""
        reading = self.reading
        _shown_again(self, head=reading.head, fingerprint=reading.fingerprint, acknowledged="")
        if not reading.cautions:
            del self.fields["acknowledged"]


class DecisionForm(forms.Form):
    course = forms.ChoiceField(label="Your decision", choices=Course, widget=forms.RadioSelect)
    reason = reason_field(
        "Needed if you depart from the recommendation. The committee and the statistician read it.",
        required=False,
    )
    seen = forms.CharField(widget=forms.HiddenInput, max_length=10)

    def offer(self, trial: Trial) -> None:
        _shown_again(self, seen=trial.state)
        courses = [Course.STOP] if trial.state == Trial.State.STOPPED else list(Course)
        stays = f"the trial stays {trial.state}"
        self.fields["course"].widget.choices = [
            (each.value, f"{each.label}: {EFFECTS.get(change_for(trial, each), stays)}")
            for each in courses
        ]
