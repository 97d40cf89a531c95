from django.apps import AppConfig


class CommitteeConfig(AppConfig):
    name = "trialmon.committee"

    def ready(self) -> None:
        from trialmon.dashboard.errands import finders

        from .errands import waiting_for

        finders.append(waiting_for)
