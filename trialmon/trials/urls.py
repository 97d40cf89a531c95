from django.urls import include, path

from . import views

of_a_trial = [
    path("protocol/", views.protocol, name="protocol"),
    path("protocol/download/", views.download_protocol, name="download-protocol"),
    path("members/", views.members, name="members"),
    path("members/<uuid:member_id>/remove/", views.remove_member, name="remove-member"),
    path("state/", views.change_state, name="change-state"),
]
urlpatterns = [path("trials/<uuid:trial_id>/", include(of_a_trial))]
