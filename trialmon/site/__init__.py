"""The Django project: settings, addresses and how the processes start."""
