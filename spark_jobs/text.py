"""A user's file as text."""

from pathlib import Path

import pyarrow as pa
from bs4.dammit import UnicodeDammit

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def read_text(file: Path) -> str:
    with pa.input_stream(str(file), compression=COMPRESSIONS.get(file.suffix.lower())) as stream:
        text = UnicodeDammit(stream.read(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")
