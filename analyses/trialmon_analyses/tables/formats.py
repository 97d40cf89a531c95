"""Files that are not text: workbooks, and the data sets of SAS, Stata and SPSS."""

import io
import marshal
import os
import re
import subprocess
import sys
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from ..problems import Refusal
from ..text import MAX_FILE_BYTES

LIMITS = {"rows": 500_000, "columns": 5_000, "cells": 25_000_000}
MAX_UNPACKED_BYTES = 500_000_000
MAX_SECONDS = 120
#: How each kind of file begins.
_SIGNATURES = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sav": rb"\$FL[23]",
}
_DAMAGED = (
    "This file cannot be read. It may be damaged, have a password, or be of another kind than"
    " CSV, Excel, SAS, Stata or SPSS."
)


@dataclass(frozen=True)
class Unpacked:
    #: The rows of each sheet that was read.
    grids: dict[str, list[list[str]]]
    sheets: list[str] = field(default_factory=list)
    #: For each column with value labels, the code behind each label.
    codes: dict[str, dict[str, str]] = field(default_factory=dict)


def past_limit(what: str) -> Refusal:
    return Refusal(f"The file has more than the limit of {LIMITS[what]:,} {what}.")


def kind_of(data: bytes) -> str | None:
    """By its content, as a name may mislead. None for text."""
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, data)), None)


def refuse_if_too_large(data: bytes) -> None:
    if len(data) > MAX_FILE_BYTES:
        raise Refusal(f"The file is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    if not data.startswith(b"PK\x03\x04"):
        return
    try:
        size = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Refusal(_DAMAGED) from None
    if size > MAX_UNPACKED_BYTES:
        raise Refusal(f"The file unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes.")


def unpack(data: bytes, kind: str, sheet: str, *, labels: bool) -> Unpacked:
    """The named sheet, or every visible one if none has that name."""
    refuse_if_too_large(data)
    try:
        done = subprocess.run(
            [sys.executable, "-P", str(Path(__file__).with_name("unpacking.py"))],
            input=marshal.dumps((data, kind, sheet, labels, LIMITS)),
            capture_output=True,
            check=True,
            timeout=MAX_SECONDS,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
    except subprocess.SubprocessError as error:
        if re.search(
            rb"Cell limit|memory allocation|MemoryError", getattr(error, "stderr", None) or b""
        ):
            raise past_limit("cells") from None
        raise Refusal(_DAMAGED) from None
    found = marshal.loads(done.stdout)
    if "past" in found:
        raise past_limit(found["past"])
    return Unpacked(**found)
