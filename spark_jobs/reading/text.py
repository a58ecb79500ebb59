"""A user's file as text."""

from pathlib import Path

from bs4.dammit import UnicodeDammit

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def decoded(content: bytes) -> str:
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup if content else ""
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")


def read_text(file: Path) -> str:
    import pyarrow as pa  # reading a config needs only `decoded`

    with pa.input_stream(str(file), compression=COMPRESSIONS.get(file.suffix.lower())) as stream:
        return decoded(stream.read())
