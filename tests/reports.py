"""Reading a report's PDF."""

import io

from pypdf import PdfReader


def pages_of(pdf):
    """Each page's text, on one line."""
    pages = (page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    return [" ".join(each.replace("\u200b", "").split()) for each in pages]


def text_of(pdf):
    """With its metadata and its bookmarks."""
    reader = PdfReader(io.BytesIO(pdf))
    hidden = [reader.metadata, reader.outline, reader.xmp_metadata.stream.get_data().decode()]
    return " ".join([*pages_of(pdf), *map(str, hidden)])
