from django.urls import path

from . import views, webhook_pages

_WEBHOOKS = "trials/<uuid:trial_id>/webhooks/"

urlpatterns = [
    path("alerts/", views.alerts, name="alerts"),
    path("alerts/read/", views.mark_all_read, name="mark-alerts-read"),
    path("alerts/<uuid:alert_id>/", views.open_alert, name="open-alert"),
    path(
        "trials/<uuid:trial_id>/signals/<uuid:concern_id>/acknowledge/",
        views.acknowledge,
        name="acknowledge",
    ),
    path(_WEBHOOKS, webhook_pages.webhooks, name="webhooks"),
    path(f"{_WEBHOOKS}<uuid:webhook_id>/test/", webhook_pages.send_test, name="test-webhook"),
    path(f"{_WEBHOOKS}<uuid:webhook_id>/remove/", webhook_pages.remove, name="remove-webhook"),
    path("webhook-hosts/", webhook_pages.hosts, name="webhook-hosts"),
    path("webhook-hosts/withdraw/", webhook_pages.withdraw_host, name="withdraw-webhook-host"),
]
