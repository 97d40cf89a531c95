"""The statistics of trialmon. Nothing here needs Django, Celery or a database."""
