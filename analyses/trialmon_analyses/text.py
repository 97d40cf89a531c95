"""A user's file as text."""

from charset_normalizer import from_bytes

from .problems import Refusal

MAX_FILE_BYTES = 50_000_000


def text_of(data: bytes, *, limit: int = MAX_FILE_BYTES) -> str:
    if len(data) > limit:
        raise Refusal(f"The file is larger than the limit of {limit:,} bytes.")
    # Left to choose among all encodings, the library takes Windows-1252 for its neighbours.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # Its ranking is for prose, and puts valid UTF-8 second for a minus sign among numbers.
    match = max(matches, key=lambda each: "utf_8" in each.could_be_from_charset, default=None)
    if match is None or "\0" in (text := str(match)):
        raise Refusal("This is not a text file. Save it as text, in UTF-8.")
    return text.removeprefix("\ufeff")
