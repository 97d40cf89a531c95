"""Downloads. Each checks the permission, and goes into the trial's history."""

import hashlib
from dataclasses import dataclass, replace
from importlib.metadata import version

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from trialmon.access.roles import Permission
from trialmon.looks.gate import looks_for
from trialmon.looks.models import Look
from trialmon.trials.history import log
from trialmon.trials.models import Member
from trialmon.ui.spreadsheets import FORMATS, as_csv
from trialmon_analyses import monitoring
from trialmon_analyses.monitoring.schedule import safety_endpoints
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables.bundle import Bundle, Manifest, write_bundle

from .cuts import as_counted, data_now, data_of, table_for

P = Permission


def may_export_ledger(member: Member) -> bool:
    return member.can[P.SEE_PARTICIPANTS] or member.can[P.ENTER_TOTALS]


def may_export_look(member: Member, look: Look) -> bool:
    # Its data hold the efficacy that a safety look keeps out of sight.
    if look.place.safety_only and not member.can[P.MANAGE]:
        return False
    by_totals = member.trial.protocol.entry == "totals"
    return member.can[P.SEE_RESULTS] and (by_totals or member.can[P.SEE_PARTICIPANTS])


def may_bundle(member: Member, look: Look) -> bool:
    """A bundle withholds nothing: it has every row with its arm, and the whole protocol."""
    sees_all = member.can[P.SEE_ARMS] or member.trial.protocol.entry == "totals"
    sees_all = sees_all and member.can[P.SEE_ALLOCATION] and not member.site
    return sees_all and may_export_look(member, look)


@dataclass(frozen=True)
class Download:
    name: str
    media_type: str
    content: bytes

    def response(self) -> HttpResponse:
        disposition = content_disposition_header(as_attachment=True, filename=self.name)
        headers = {"Content-Disposition": disposition}
        return HttpResponse(self.content, self.media_type, headers=headers)


def _logged(member: Member, what: str, ending: str, media_type: str, content: bytes) -> Download:
    name = f"{slugify(member.trial.protocol.title)[:60] or 'trial'}-{ending}"
    checksum = hashlib.sha256(content).hexdigest()
    log(member, f"Downloaded {what}.", f"{name}, SHA-256 {checksum}", closed=True)
    return Download(name, media_type, content)


def export_ledger(*, member: Member, format_name: str) -> Download:
    if not may_export_ledger(member):
        raise PermissionDenied
    kind, batch = FORMATS[format_name], member.trial.batches
    content = kind.write(table_for(member, member.trial.protocol, data_now(member)))
    what = f"the ledger at batch {batch}, as {kind.label}"
    # Named by date, since a batch's number counts corrections that a site may not know of.
    ending = f"{member.trial.protocol.today()}.{format_name}"
    return _logged(member, what, ending, kind.media_type, content)


def _bundle_of(member: Member, look: Look) -> Bundle:
    if not looks_for(member).filter(pk=look.pk).exists():
        raise PermissionDenied
    if not look.finished_at:
        raise Refusal("This look is still being computed.")
    data, moment = data_of(look)
    manifest = Manifest(
        about={
            "trial": str(look.trial.public_id),
            "notice": look.trial.notice,
            "look": str(look.public_id),
            "name": str(look),
            "protocol_version": look.version.number,
            "batch": look.batch,
            "corrected_to": look.corrected_to,
            "started_at": look.started_at.isoformat(),
            "written_by": f"trialmon {version('trialmon')}",
        },
        place=look.place,
        moment=moment,
        replay=look.replay,
        dropped=look.dropped,
        recorded=recorded_result(look),
    )
    return Bundle(look.protocol, data, manifest)


def recorded_result(look: Look) -> dict[str, object]:
    """A finished look, as `trialmon analyse --json` writes one."""
    parts = (look.protocol, look.cut, look.place, look.computed, look.conclusion)
    return monitoring.Look(*parts).as_json()


def shown_result(look: Look) -> dict[str, object]:
    """The same, less the efficacy that a safety look does not show."""
    cut = look.cut
    if look.place.safety_only:
        cut = replace(
            cut, totals={name: cut.totals[name] for name in safety_endpoints(look.protocol)}
        )
    return monitoring.Look(look.protocol, cut, look.place, look.findings, look.conclusion).as_json()


def export_look(*, member: Member, look: Look, format_name: str) -> Download:
    if not may_export_look(member, look):
        raise PermissionDenied
    kind, counted = FORMATS[format_name], as_counted(_bundle_of(member, look))
    content = kind.write(table_for(member, look.protocol, counted))
    what = f"the data of {str(look).lower()}, as {kind.label}"
    return _logged(member, what, f"{slugify(str(look))}.{format_name}", kind.media_type, content)


def bundle_look(*, member: Member, look: Look) -> Download:
    if not may_bundle(member, look):
        raise PermissionDenied
    bundle = _bundle_of(member, look)
    for_people = {"cut.csv": as_csv(table_for(member, look.protocol, as_counted(bundle)))}
    content = write_bundle(look.version.text, bundle.data, bundle.manifest, for_people)
    what = f"the bundle of {str(look).lower()}"
    return _logged(member, what, f"{slugify(str(look))}.zip", "application/zip", content)
