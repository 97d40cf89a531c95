from django.urls import path

from . import views

urlpatterns = [
    path("", views.home, name="home"),
    path("trials/<uuid:trial_id>/", views.dashboard, name="dashboard"),
]
