"""Opening a file that the user named."""

import gzip
import zlib
from pathlib import Path

from bs4.dammit import UnicodeDammit

MAX_FILE_BYTES = 2 * 10**9


def check_file(path: Path, most: int = MAX_FILE_BYTES) -> None:
    if not path.is_file():
        raise ValueError(f"{path} " + ("is not a file" if path.exists() else "does not exist"))
    size = path.stat().st_size
    if size == 0:
        raise ValueError(f"{path} is empty")
    if size > most:
        raise ValueError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {most / 1e6:,.0f} MB")


def read_utf8(path: Path, gzipped: bool = False) -> bytes:
    """The file's text, in UTF-8 without a byte-order mark."""
    data = _unpacked(path) if gzipped else path.read_bytes()
    if not data.isascii():  # ASCII is UTF-8 already, and copying a large log takes time
        # A fixed order, since statistical detectors mistake the encoding of small tables.
        text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
        data = (text or "").encode()
    if b"\0" in data:
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return data


def _unpacked(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"{path} unpacks to more than the limit, {MAX_FILE_BYTES / 1e6:,.0f} MB")
    return data
