import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "trialmon.site.settings")
django.setup()

from .pages import PAGES, refreshed  # noqa: E402

for page in sorted(PAGES.glob("*.md")):
    if (new := refreshed(old := page.read_text())) != old:
        page.write_text(new)
        print(f"Rewrote {page.name}")
