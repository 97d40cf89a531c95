import time
from typing import Any

from django.core.management.base import BaseCommand

from trialmon.background.sweeper import SWEEP_SECONDS, sweep


class Command(BaseCommand):
    help = "Run the sweeper until it is stopped. `trialmon serve` runs one itself."

    def handle(self, *args: Any, **options: Any) -> None:
        while True:
            sweep()
            time.sleep(SWEEP_SECONDS)
