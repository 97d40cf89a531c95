"""A look as a zip of its protocol, its data and a manifest, from which it is computed again."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ..monitoring.conclusion import conclude
from ..monitoring.cut import Cut, cut_of
from ..monitoring.finding import find
from ..monitoring.look import Look
from ..monitoring.protocol import Protocol
from ..monitoring.reading import read_protocol
from ..monitoring.records import Participants
from ..monitoring.replay import Moment, cut_at
from ..monitoring.schedule import Place
from ..monitoring.tallies import Tally, dated_totals
from ..problems import Problem, Refusal
from ..settings import problems_of
from .lossless import from_plain, to_plain

MANIFEST, PROTOCOL, RECORDS = "manifest.json", "protocol.toml", "records.json"
MAX_UNPACKED_BYTES = 250_000_000
#: Another processor may round a sum differently. Past this share, two numbers really differ.
ROUNDING = 1e-9

Data = Participants | tuple[Tally, ...]


class Manifest(BaseModel, frozen=True, extra="forbid"):
    format: Literal[1] = 1
    #: For people: where the look came from.
    about: dict[str, Any]
    place: Place
    moment: Moment
    replay: bool
    dropped: list[str]
    #: The look as `trialmon analyse --json` writes one.
    recorded: dict[str, Any]
    #: Of every other file, by its name.
    sha256: dict[str, str] = {}


@dataclass(frozen=True)
class Bundle:
    protocol: Protocol
    data: Data
    manifest: Manifest

    @cached_property
    def cut(self) -> Cut:
        protocol, manifest, data = self.protocol, self.manifest, self.data
        records = data if isinstance(data, Participants) else dated_totals(protocol, data)
        if manifest.replay:
            return replace(cut_at(protocol, records, manifest.moment), path=())
        active = tuple(arm not in manifest.dropped for arm in protocol.arms)
        cut = cut_of(protocol, records, manifest.moment.on)
        return replace(cut, path=(), active=active if manifest.dropped else None)

    def reproduce(self) -> Look:
        protocol, cut, place = self.protocol, self.cut, self.manifest.place
        names = place.analyses(protocol)
        findings = [find(protocol, name, cut, place) for name in names]
        return Look(protocol, cut, place, findings, conclude(protocol, cut, place, findings))


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_bundle(
    protocol: str, data: Data, manifest: Manifest, for_people: Mapping[str, bytes]
) -> bytes:
    """The same look always gives the same bytes, so one checksum vouches for a bundle."""
    records = json.dumps(to_plain(data), separators=(",", ":"), allow_nan=False)
    files = {PROTOCOL: protocol.encode(), RECORDS: records.encode(), **for_people}
    sums = {name: _sha256(content) for name, content in files.items()}
    files[MANIFEST] = (
        manifest.model_copy(update={"sha256": sums}).model_dump_json(indent=2).encode()
    )
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _unpacked(packed: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            entries = archive.infolist()
            if sum(each.file_size for each in entries) > MAX_UNPACKED_BYTES:
                raise Refusal(f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes.")
            return {each.filename: archive.open(each).read(each.file_size) for each in entries}
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise Refusal(
            "This is not a look's bundle, or it is damaged. A protocol needs a data file after it."
        ) from None


def read_bundle(packed: bytes) -> Bundle:
    files = _unpacked(packed)
    if missing := [name for name in (MANIFEST, PROTOCOL, RECORDS) if name not in files]:
        raise Refusal(*(f"This is not a look's bundle: it has no {name}." for name in missing))
    try:
        manifest = Manifest.model_validate_json(files[MANIFEST])
    except ValidationError as error:
        raise Refusal(*(each.within(MANIFEST) for each in problems_of(error))) from None
    named = sorted({PROTOCOL, RECORDS, *manifest.sha256})
    if altered := [n for n in named if _sha256(files.get(n, b"")) != manifest.sha256.get(n)]:
        cause = "This file is not as it was when the bundle was made."
        raise Refusal(*(Problem(name, cause) for name in altered))
    protocol = read_protocol(files[PROTOCOL])
    kind = tuple[Tally, ...] if protocol.entry == "totals" else Participants
    try:
        bundle = Bundle(protocol, from_plain(kind, json.loads(files[RECORDS])), manifest)
        conclude(protocol, bundle.cut, manifest.place, [])
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise Refusal(
            f"The bundle's data and manifest do not fit its protocol ({error})."
        ) from None
    return bundle


@dataclass(frozen=True)
class Difference:
    what: str
    recorded: Any
    now: Any

    @property
    def is_rounding(self) -> bool:
        numbers = isinstance(self.recorded, float) and isinstance(self.now, float)
        return numbers and math.isclose(self.recorded, self.now, rel_tol=ROUNDING, abs_tol=1e-15)


def _differences(what: str, recorded: Any, now: Any) -> Iterator[Difference]:
    if isinstance(recorded, list) and isinstance(now, list):
        recorded, now = dict(enumerate(recorded, 1)), dict(enumerate(now, 1))
    if isinstance(recorded, dict) and isinstance(now, dict):
        for key in recorded | now:
            yield from _differences(f"{what}.{key}", recorded.get(key), now.get(key))
    elif recorded != now:
        yield Difference(what, recorded, now)


def differences(recorded: Mapping[str, Any], look: Look) -> list[Difference]:
    """In the counts, the metrics, how each rule came out, and the signal. Wording may change."""

    def results(told: Mapping[str, Any]) -> dict[str, Any]:
        rules = [{**each, "sentence": ""} for each in told.get("rules", ())]
        kept = ("signal", "count", "planned", "final", "totals", "metrics", "errors")
        return {name: told.get(name) for name in kept} | {"rules": rules}

    then, now = results(recorded), results(json.loads(json.dumps(look.as_json())))
    return [each for name in now for each in _differences(name, then[name], now[name])]
