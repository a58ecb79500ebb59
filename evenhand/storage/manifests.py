"""Manifests: the JSON files through which a result becomes visible, whole or not at all."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Self
from uuid import uuid4

from pydantic import BaseModel

from evenhand.errors import RunError
from evenhand.storage.files import flush, replacing
from evenhand.storage.layout import Home
from evenhand.storage.locks import locked

FORMAT = 1


class Stored(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """Anything that is kept as JSON. A field's alias is its key there."""


class Manifest(Stored):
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
                flush(entry)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")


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
