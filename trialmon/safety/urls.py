from django.urls import include, path

from . import views

of_a_trial = [
    path("", views.adverse_events, name="adverse-events"),
    path("<uuid:identity>/", views.correct_event, name="correct-adverse-event"),
]
urlpatterns = [path("trials/<uuid:trial_id>/adverse-events/", include(of_a_trial))]
