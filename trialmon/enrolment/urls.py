from django.urls import include, path

from . import views

of_a_trial = [
    path("enrol/", views.enrol, name="enrol"),
    # The id goes in the query, as it may hold any character.
    path("treatment/", views.treatment, name="treatment"),
    path("pharmacy/", views.pharmacy, name="pharmacy"),
    path("allocation/", views.allocation, name="allocation"),
    path("allocation/verify/", views.verify, name="verify"),
]
urlpatterns = [path("trials/<uuid:trial_id>/", include(of_a_trial))]
