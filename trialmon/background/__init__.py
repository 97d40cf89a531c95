"""Work outside requests: the Celery app, its broker, and the sweeper."""
