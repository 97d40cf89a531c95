import atexit
import shutil
import tempfile
from pathlib import Path

from trialmon.site.settings import *  # noqa: F403

SECRET_KEY = "for tests only"
DATA_FOLDER = Path(tempfile.mkdtemp(prefix="trialmon-tests-"))
atexit.register(shutil.rmtree, DATA_FOLDER)
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
