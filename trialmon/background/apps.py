from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class BackgroundConfig(AppConfig):
    name = "trialmon.background"

    def ready(self) -> None:
        # Each app's tasks module also registers its sweeps and its signal receivers.
        autodiscover_modules("tasks")
