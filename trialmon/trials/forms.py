from contextlib import suppress
from typing import Any

from django import forms

from trialmon.access.roles import Role
from trialmon_analyses.monitoring import Protocol

from .actions import can_randomise, means_to_randomise
from .history import MAX_REASON


def reason_field(help_text: str = "", *, required: bool = True) -> forms.CharField:
    widget = forms.Textarea(attrs={"rows": 2})
    return forms.CharField(
        max_length=MAX_REASON, widget=widget, help_text=help_text, required=required
    )


class LockForm(forms.Form):
    seen = forms.IntegerField(widget=forms.HiddenInput)
    randomises = forms.TypedChoiceField(
        label="Where are participants randomised?",
        choices=[("here", "Here, as sites enrol them"), ("elsewhere", "Elsewhere")],
        coerce=lambda where: where == "here",
        required=False,
        empty_value=None,
        widget=forms.RadioSelect,
        help_text="Here, site staff can never choose an arm. Elsewhere, arms come with the data"
        " or from a randomisation list, as they must if a data manager enrols by file.",
    )
    acknowledged = forms.BooleanField(
        label="I accept that a site can foresee the next treatment",
        required=False,
        help_text="It could then choose whom to enrol, and bias the trial. An urn avoids this.",
    )

    def __init__(self, *args: Any, protocol: Protocol, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial["randomises"] = "here" if means_to_randomise(protocol) else "elsewhere"
        if not can_randomise(protocol):
            del self.fields["randomises"]
        # The page must open even if the allocator is broken; locking then says what is wrong.
        with suppress(Exception):
            if not protocol.allocator.foreseeable:
                del self.fields["acknowledged"]


class MemberForm(forms.Form):
    email = forms.EmailField(max_length=254, help_text="Someone new is emailed a link to sign in.")
    role = forms.ChoiceField(choices=[("", "Choose a role"), *Role.choices])
    site = forms.CharField(
        max_length=100,
        required=False,
        help_text="For site staff, or a pharmacist at one site: the site, as in the data.",
    )


class StateForm(forms.Form):
    change = forms.ChoiceField(label="What to record", widget=forms.RadioSelect)
    reason = reason_field("Only the statistician and the committee can read it.")

    def __init__(self, *args: Any, changes: list[str], **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["change"].choices = [(each, each.capitalize()) for each in changes]  # type: ignore[attr-defined]
