from typing import Any

from django import forms

from trialmon.trials.forms import reason_field
from trialmon.trials.models import Member
from trialmon_analyses.phrasing import capitalised, spoken


class RandomiseForm(forms.Form):
    participant = forms.CharField(
        label="Participant id", max_length=100, widget=forms.TextInput({"autocomplete": "off"})
    )
    site = forms.CharField(max_length=100, help_text="As in the data and the list of members.")

    def __init__(self, *args: Any, member: Member, **options: Any) -> None:
        super().__init__(*args, **options)
        self.strata = member.trial.protocol.allocator.stratified_by
        self.fields["site"].required = self.strata.site
        if member.site:
            del self.fields["site"]
        for name, levels in self.strata.factors.items():
            self.fields[f"factor-{name}"] = forms.ChoiceField(
                label=capitalised(spoken(name)),
                choices=[(level, level) for level in levels],
                widget=forms.RadioSelect,
            )
        self.fields["eligible"] = forms.BooleanField(
            label="The participant is eligible and has consented",
            error_messages={"required": "Confirm this before a treatment is assigned."},
        )

    @property
    def facts(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        answers = {name: given.pop(f"factor-{name}") for name in self.strata.factors}
        return given | {"answers": answers}


class CodeBreakForm(forms.Form):
    reason = reason_field("Why this participant's care depends on knowing the treatment.")


class DropForm(forms.Form):
    arm = forms.ChoiceField(label="Arm to drop", widget=forms.RadioSelect)
    reason = reason_field("Only the statistician and the committee can read it.")

    def __init__(self, *args: Any, arms: list[str], **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["arm"].choices = [(arm, arm) for arm in arms]  # type: ignore[attr-defined]
