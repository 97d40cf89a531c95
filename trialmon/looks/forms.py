from django import forms

from trialmon.trials.forms import reason_field


class ReasonForm(forms.Form):
    reason = reason_field("The look will show it for good.")
