"""A protocol's file as a member may read it."""

import tomllib

import tomlkit

from trialmon.access.roles import Permission

from .models import Member, ProtocolVersion

NOTE = "# The allocation settings and all comments are withheld, so nobody can foresee an arm.\n"


def protocol_file(member: Member) -> str:
    return files_for(member, member.trial.in_force)[0]


def files_for(member: Member, *versions: ProtocolVersion) -> list[str]:
    """Block sizes help a site to guess the next arm, and so may any allocator's settings.

    Versions that are read side by side are all treated alike.
    """
    has_settings = any(each.protocol.allocation.settings for each in versions)
    if not has_settings or member.can[Permission.SEE_ALLOCATION]:
        return [each.text for each in versions]
    return [_without_settings(each) for each in versions]


def _without_settings(version: ProtocolVersion) -> str:
    # Written afresh from its values, as a comment may repeat a setting.
    values = tomllib.loads(version.text)
    for name in version.protocol.allocation.settings:
        del values["allocation"][name]
    return NOTE + tomlkit.dumps(values)
