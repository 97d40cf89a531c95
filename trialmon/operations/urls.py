from django.urls import path

from . import views

urlpatterns = [
    path("healthz", views.health, name="health"),
    path("readyz", views.readiness, name="readiness"),
    path("status/", views.status_page, name="status"),
]
