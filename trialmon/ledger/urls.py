from django.urls import include, path

from . import views

of_a_trial = [
    path("participants/", views.participants, name="participants"),
    # The id goes in the query, as it may hold any character.
    path("participant/", views.participant, name="participant"),
    path("participants/record/", views.enrol, name="record-enrolment"),
    path("participants/outcome/", views.quick_outcome, name="quick-outcome"),
    path("totals/", views.totals, name="totals"),
]
urlpatterns = [path("trials/<uuid:trial_id>/", include(of_a_trial))]
