#!/usr/bin/env python
"""Django's commands, for a checkout. An installed trialmon has them as `trialmon manage`."""

import sys

from trialmon.site.start import manage

if __name__ == "__main__":
    manage(sys.argv)
