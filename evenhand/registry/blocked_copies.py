"""A version as it must be served under a blocklist.

A registered version never changes, and is served without `home`. A new blocklist therefore makes a new version:
the same weights and code with another list of blocked items.
"""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from evenhand.registry.blocklist import Blocklist
from evenhand.registry.client import Registry
from evenhand.registry.versions import Version
from evenhand.storage.fingerprints import fingerprint
from evenhand.training.served_files import RETRIEVER_IN_MODEL, write_blocked

log = logging.getLogger(__name__)


def with_blocklist(registry: Registry, number: int, version: Version, blocklist: Blocklist) -> tuple[int, Version]:
    """The number and record of the version, or of its copy with that list, which is registered if need be."""
    home = registry.home
    if version.blocklist == blocklist.digest:
        return number, version
    origin = Version.read(home.version(version.origin))
    if origin and origin.blocklist == blocklist.digest and (found := registry.find(origin.fingerprint)):
        return found, origin
    changes = {"fingerprint": fingerprint(version.origin, blocklist.digest), "blocklist": blocklist.digest}
    copy = version.model_copy(update=changes)
    copy.write(home.version(copy.fingerprint))
    if found := registry.find(copy.fingerprint):
        return found, copy
    entry, count = registry.entry(number), len(blocklist.items)
    entry = replace(
        entry,
        description=f"Version {number} with {count:,} item(s) blocked.",
        tags={**entry.tags, "blocked_items": str(count)},
    )
    with TemporaryDirectory() as scratch:
        folder = registry.download(number, Path(scratch))
        write_blocked(folder / RETRIEVER_IN_MODEL, blocklist.items)
        found = registry.register(copy.fingerprint, folder, entry)
    log.info("version %d with the blocklist is version %d", number, found)
    return found, copy
