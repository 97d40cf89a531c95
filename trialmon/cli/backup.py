"""`trialmon backup`: the database and the keys in one file, while the server runs."""

import os
from argparse import Namespace

from trialmon.site.start import data_folder, key_file, set_up
from trialmon_analyses.problems import Refusal


def run(arguments: Namespace) -> int:
    # Else a new key would be made, and saved in place of the server's.
    if not os.environ.get("SECRET_KEY") and not key_file().exists():
        raise Refusal(
            f"There is no secret key in {data_folder()}."
            " Set TRIALMON_DATA or SECRET_KEY as for the server."
        )
    set_up()
    from trialmon.operations.backup import back_up

    made_at = back_up(arguments.file).made_at
    print(f"{arguments.file} holds everything up to {made_at:%Y-%m-%d %H:%M:%S} UTC.")
    print("It has closed results and the keys, and is not encrypted. Keep it private.")
    return 0
