"""Where everything lies under `home`. No other module builds a path there."""

import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from uuid import uuid4

ID_LENGTH = 16


@dataclass(frozen=True)
class Home:
    root: Path

    # Manifests. Each is replaced atomically, and names the immutable folders that hold its data.

    @property
    def identity(self) -> Path:
        return self.root / "home.json"

    @property
    def ledger(self) -> Path:
        return self.root / "ledger.json"

    @property
    def journal(self) -> Path:
        return self.root / "journal.json"

    @property
    def alias_reading(self) -> Path:
        return self.root / "alias.json"

    @property
    def blocklist(self) -> Path:
        return self.root / "blocklist.json"

    @property
    def forgotten(self) -> Path:
        return self.root / "forgotten.json"

    @property
    def acceptances(self) -> Path:
        return self.root / "accepted.json"

    def screening(self, day: date) -> Path:
        return self.root / "days" / f"{day}.json"

    def catalogue(self, fingerprint: str) -> Path:
        return self.root / "catalogues" / f"{fingerprint}.json"

    def catalogues(self) -> list[Path]:
        return self._all(self.catalogue("*"))

    def version(self, fingerprint: str) -> Path:
        return self.root / "versions" / f"{fingerprint}.json"

    def versions(self) -> list[Path]:
        return self._all(self.version("*"))

    def candidates(self, fingerprint: str) -> Path:
        return self.root / "candidates" / f"{fingerprint}.json"

    def result(self, day: date, task: str) -> Path:
        return self.root / "runs" / str(day) / f"{task}.json"

    def results(self, day: date) -> list[Path]:
        return self._all(self.result(day, "*"))

    def failure(self, day: date, task: str) -> Path:
        return self.result(day, f"failures/{task}")

    def failures(self, day: date) -> list[Path]:
        return self._all(self.failure(day, "*"))

    def closure(self, day: date) -> Path:
        return self.result(day, "closed/closure")

    def run_days(self) -> list[date]:
        folders = self.root.glob("runs/????-??-??")
        return sorted(date.fromisoformat(folder.name) for folder in folders if any(folder.rglob("*.json")))

    def drafts(self) -> list[Path]:
        """Manifests that a killed process had not yet put in place."""
        patterns = ".*.json.*", ".mlflow.db.*", "runs/**/.*.json.*", "*/.*.json.*"
        return sorted({file for pattern in patterns for file in self.root.glob(pattern)})

    def _all(self, pattern: Path) -> list[Path]:
        return sorted(self.root.glob(str(pattern.relative_to(self.root))))

    # Data. Manifests name folders relative to the root, so that a volume can be mounted anywhere.

    def new_folder(self, kind: str, day: date | None = None) -> str:
        """The name of a folder that nothing has used. It is not created."""
        return f"data/{kind}/{f'{day}-' if day else ''}{uuid4().hex[:ID_LENGTH]}"

    def folders(self) -> list[Path]:
        """All that `new_folder` has named and that exist, whether or not a manifest names them."""
        return sorted(self.root.glob("data/*/*" + "[0-9a-f]" * ID_LENGTH))

    @property
    def is_read_only(self) -> bool:
        return self.root.exists() and not os.access(self.root, os.W_OK)

    def path(self, folder: str) -> Path:
        return self.root / folder

    def name_of(self, folder: Path) -> str:
        return folder.relative_to(self.root).as_posix()

    def checkpoints(self, day: date, fingerprint: str) -> Path:
        return self.root / "checkpoints" / f"{day}-{fingerprint}"

    def all_checkpoints(self) -> dict[Path, date]:
        folders = self.root.glob("checkpoints/????-??-??-*")
        return {folder: date.fromisoformat(folder.name[:10]) for folder in folders}

    def lock(self, name: str) -> Path:
        return self.root / "locks" / f"{name}.lock"

    def step_locks(self, day: date) -> list[Path]:
        return self._all(self.lock(f"step-*-{day}"))

    # MLflow's defaults.

    @property
    def mlflow_database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def mlflow_artifacts(self) -> Path:
        return self.root / "mlflow-artifacts"


def parquet_files(folder: Path) -> list[Path]:
    """The parts of a table, in order. Spark's checksum files are hidden, and end in `.crc`."""
    return sorted(folder.glob("*.parquet"))
