from django.urls import include, path

from trialmon.ui.spreadsheets import FORMATS

from . import views

of_a_trial = [
    *(
        path(f"export.{name}", views.ledger, {"format_name": name}, name=f"export-{name}")
        for name in FORMATS
    ),
    *(
        path(
            f"looks/<uuid:look_id>/export.{name}", views.look, {"format_name": name}, f"look-{name}"
        )
        for name in (*FORMATS, "zip")
    ),
]
urlpatterns = [path("trials/<uuid:trial_id>/", include(of_a_trial))]
