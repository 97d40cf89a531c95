from django.urls import path

from . import views

urlpatterns = [path("trials/<uuid:trial_id>/history/", views.history, name="history")]
