from django.urls import include, path

from . import views

of_a_trial = [
    path("looks/", views.looks, name="looks"),
    path("looks/lock/", views.lock_data, name="lock-data"),
    path("looks/<uuid:look_id>/", views.look, name="look"),
]
urlpatterns = [path("trials/<uuid:trial_id>/", include(of_a_trial))]
