from typing import Any

from django import forms

from trialmon.access.roles import Permission
from trialmon.ledger.models import Kind
from trialmon.ledger.uploads import takes_a_list
from trialmon.trials.forms import reason_field
from trialmon.trials.models import Member

ENDINGS = ".csv,.tsv,.txt,.xlsx,.xlsm,.xlsb,.xls,.ods,.xpt,.sas7bdat,.dta,.sav,.zsav"


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Data file",
        help_text="CSV, Excel, SAS, Stata or SPSS, as it was exported.",
        widget=forms.FileInput(attrs={"accept": ENDINGS}),
    )
    kind = forms.ChoiceField(
        label="It holds", choices=Kind, initial=Kind.DATA, required=False, widget=forms.RadioSelect
    )
    replay = forms.BooleanField(
        label="Replay a finished trial",
        required=False,
        help_text="Hold every look that these data pass, as if they had come in one by one.",
    )

    def __init__(self, *args: Any, member: Member, **options: Any) -> None:
        super().__init__(*args, **options)
        if member.trial.batches or not member.can[Permission.MANAGE]:
            del self.fields["replay"]
        if not takes_a_list(member):
            del self.fields["kind"]


class StoreForm(forms.Form):
    seen = forms.CharField(required=False)
    reason = reason_field(required=False)
