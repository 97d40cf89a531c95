"""A protocol's file as a member may read it."""

import tomllib

import tomlkit

from trialmon.access.roles import Permission

from .models import Member

NOTE = "# The allocation settings and all comments are withheld, so nobody can foresee an arm.\n"


def protocol_file(member: Member) -> str:
    """Block sizes help a site to guess the next arm, and so may any allocator's settings."""
    version = member.trial.in_force
    settings = version.protocol.allocation.settings
    if not settings or member.can[Permission.SEE_ALLOCATION]:
        return version.text
    # Written afresh from its values, as a comment may repeat a setting.
    values = tomllib.loads(version.text)
    for name in settings:
        del values["allocation"][name]
    return NOTE + tomlkit.dumps(values)
