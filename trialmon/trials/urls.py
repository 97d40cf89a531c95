from django.urls import include, path

from . import views

of_a_trial = [
    path("protocol/", views.protocol, name="protocol"),
    path("protocol/download/", views.download_protocol, name="download-protocol"),
    path("members/", views.members, name="members"),
    path("members/<uuid:member_id>/remove/", views.remove_member, name="remove-member"),
    path("members/<uuid:member_id>/invite/", views.invite_again, name="invite-again"),
    path("members/<uuid:member_id>/chair/", views.seat_chair, name="seat-chair"),
    path("members/second-factor/", views.require_second_factor, name="require-second-factor"),
    path("state/", views.change_state, name="change-state"),
]
urlpatterns = [path("trials/<uuid:trial_id>/", include(of_a_trial))]
