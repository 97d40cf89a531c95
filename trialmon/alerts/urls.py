from django.urls import path

from . import views

urlpatterns = [
    path("alerts/", views.alerts, name="alerts"),
    path("alerts/read/", views.mark_all_read, name="mark-alerts-read"),
    path("alerts/<uuid:alert_id>/", views.open_alert, name="open-alert"),
]
