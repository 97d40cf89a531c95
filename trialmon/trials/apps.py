from django.apps import AppConfig
from django.db.models.signals import post_migrate


class TrialsConfig(AppConfig):
    name = "trialmon.trials"

    def ready(self) -> None:
        from .append_only import install_triggers

        post_migrate.connect(install_triggers)
