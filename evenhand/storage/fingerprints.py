"""Short hashes by which settings, files and folders are known."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(parts), sort_keys=True).encode()).hexdigest()[:24]


def content_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]


def folder_digest(folder: Path, pattern: str = "*") -> str:
    files = filter(Path.is_file, folder.rglob(pattern))
    return fingerprint({file.relative_to(folder).as_posix(): content_digest(file) for file in files})
