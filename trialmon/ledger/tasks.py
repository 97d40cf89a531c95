from datetime import timedelta

from django.utils import timezone

from trialmon.background.sweeper import swept

from .models import StagedUpload


@swept
def discard_unconfirmed_uploads() -> None:
    stale = StagedUpload.objects.filter(uploaded_at__lt=timezone.now() - timedelta(days=1))
    if stale.exists():
        stale.delete()
