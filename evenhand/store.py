"""Manifests and fingerprints: how a result becomes visible whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from evenhand.errors import RunError
from evenhand.home import Home
from evenhand.locks import locked

FORMAT = 1


class Manifest(BaseModel):
    format: int = FORMAT

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            content = json.loads(path.read_bytes())
        except FileNotFoundError:
            return None
        if content["format"] > FORMAT:
            raise RunError(
                f"{path} was written by a newer evenhand, in format {content['format']}, and this one reads up to "
                f"format {FORMAT}. Upgrade evenhand. Nothing was changed."
            )
        return cls.model_validate(content)

    @classmethod
    def read_all(cls, paths: Iterable[Path]) -> list[Self]:
        return [manifest for manifest in map(cls.read, paths) if manifest is not None]

    def write(self, path: Path, *folders: Path) -> None:
        """Replace the manifest atomically, once the folders that it names are safely on disk."""
        for folder in filter(Path.exists, folders):
            for entry in [*folder.rglob("*"), folder, folder.parent]:
                _flush(entry)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` if the block succeeds."""
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}")
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
        _flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def discarding(*folders: Path) -> Iterator[None]:
    """Remove new folders, which no manifest names yet, if the block fails."""
    try:
        yield
    except BaseException:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(parts), sort_keys=True).encode()).hexdigest()[:24]


def content_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]


def folder_digest(folder: Path, pattern: str = "*") -> str:
    files = filter(Path.is_file, folder.rglob(pattern))
    return fingerprint({file.relative_to(folder).as_posix(): content_digest(file) for file in files})


class _Identity(Manifest):
    id: str


def require_known_format(home: Home) -> None:
    """A release that changes the format raises it in the home's identity first."""
    _Identity.read(home.identity)


def home_id(home: Home) -> str:
    """A random id that tells this home's models from any other's in a shared registry."""
    if identity := _Identity.read(home.identity):
        return identity.id
    with locked(home, "identity"):
        identity = _Identity.read(home.identity)
        if identity is None:
            identity = _Identity(id=uuid4().hex)
            identity.write(home.identity)
        return identity.id
