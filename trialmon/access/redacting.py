"""Keeping secrets out of the log. An error's line names the address that was asked for."""

import logging
import re

#: What follows the start of a link that sets a password, or of an API token.
SECRETS = re.compile(r"(?<=/password/)[\w-]+/[\w-]+|(?<=trialmon_)[0-9a-f]{64}")


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return SECRETS.sub("…", super().format(record))
