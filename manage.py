#!/usr/bin/env python
"""Django's commands, for a checkout. An installed trialmon has them as `trialmon manage`."""

import sys

from trialmon.site.start import manage
from trialmon_analyses.problems import Refusal

if __name__ == "__main__":
    try:
        manage(sys.argv)
    except Refusal as refusal:
        sys.exit(str(refusal))
