from django.utils import timezone

from trialmon.background.sweeper import swept

from .idempotency import KEPT
from .models import Receipt


@swept
def forget_old_receipts() -> None:
    stale = Receipt.objects.filter(at__lt=timezone.now() - KEPT)
    if stale.exists():
        stale.delete()
