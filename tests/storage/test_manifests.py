import pytest

from evenhand.errors import RunError
from evenhand.storage.files import replacing
from evenhand.storage.manifests import FORMAT, Manifest


def test_a_write_that_fails_leaves_the_earlier_file_and_nothing_else(tmp_path):
    def write_half():
        with replacing(tmp_path / "file") as draft:
            draft.write_text("half")
            raise OSError("No space left on device")

    (tmp_path / "file").write_text("whole")

    with pytest.raises(OSError, match="No space"):
        write_half()

    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"file": "whole"}


def test_a_manifest_from_a_newer_release_is_refused(tmp_path):
    Manifest(format=FORMAT + 1).write(tmp_path / "manifest.json")

    with pytest.raises(RunError, match="written by a newer evenhand"):
        Manifest.read(tmp_path / "manifest.json")
