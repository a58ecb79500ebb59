"""Where everything lies under `home`. No other module builds a path there."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from uuid import uuid4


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
    def promotions(self) -> Path:
        return self.root / "promotions.json"

    def catalogue(self, fingerprint: str) -> Path:
        return self.root / "catalogues" / f"{fingerprint}.json"

    def result(self, day: date, task: str) -> Path:
        return self.root / "runs" / str(day) / f"{task}.json"

    def failure(self, day: date) -> Path:
        return self.result(day, "failure")

    def version(self, fingerprint: str) -> Path:
        return self.root / "versions" / f"{fingerprint}.json"

    def candidates(self, fingerprint: str) -> Path:
        return self.root / "candidates" / f"{fingerprint}.json"

    def run_days(self) -> list[date]:
        return sorted({date.fromisoformat(file.parent.name) for file in self.root.glob("runs/????-??-??/*.json")})

    # Data. Manifests name folders relative to the root, so that a volume can be mounted anywhere.

    def new_folder(self, kind: str, day: date | None = None) -> str:
        """The name of a folder that nothing has used. It is not created."""
        return f"data/{kind}/{f'{day}-' if day else ''}{uuid4().hex[:16]}"

    def path(self, folder: str) -> Path:
        return self.root / folder

    def lock(self, name: str) -> Path:
        return self.root / "locks" / f"{name}.lock"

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
