from django import forms

from trialmon.trials.forms import reason_field


class AmendmentForm(forms.Form):
    reason = reason_field("It is kept for good. Only the statistician and the committee read it.")
    acknowledged = forms.BooleanField(label="I mean to make this change", required=False)
