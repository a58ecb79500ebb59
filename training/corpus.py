"""The data steps' outputs, as training reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .examples import Examples
from .model import Model
from .settings import BatchKind, RecipeSettings
from .shards import Selection
from .vocabulary import Vocabulary


@dataclass(frozen=True)
class Corpus:
    sequences: Sequence[Path]
    pairs: Sequence[Path] = ()
    visits: Sequence[Path] = ()
    mutual_information: Mapping[tuple[str, str], float] = field(default_factory=dict)  # adjusted, by feature names
    since: int = 0  # in microseconds. Earlier clicks are history, and no examples

    @classmethod
    def at(
        cls, sequences: Path, pairs: Path | None, visits: Path, mutual_information: Path, since: int = 0
    ) -> "Corpus":
        """From the folder of each table. Those of pairs and visits need not exist."""
        scores = pq.read_table(mutual_information, partitioning=None).to_pylist()
        return cls(
            sorted(sequences.glob("*.parquet")),
            sorted(pairs.glob("*.parquet")) if pairs else (),
            sorted(visits.glob("*.parquet")),
            {(row["feature_a"], row["feature_b"]): row["adjusted_mi"] for row in scores},
            since,
        )

    def files(self, kind: BatchKind) -> Sequence[Path]:
        return {"pairs": self.pairs, "visits": self.visits}.get(kind, self.sequences)

    def examples(self, model: Model, selection: Selection, kind: BatchKind | None = None) -> Examples:
        """In the model's own kind of batch, unless another is named."""
        kind, selection = kind or model.settings.batch_kind, replace(selection, since=max(selection.since, self.since))
        return Examples(self.files(kind), kind, model.settings, model.vocabulary, model.device, selection)

    def vocabulary_for(self, settings: RecipeSettings, vocabulary: Vocabulary) -> Vocabulary:
        """With the users, if the recipe keeps a vector for each. No other model holds anyone's id."""
        if settings.encoder.kind != "user-id":
            return vocabulary
        users = [pq.read_table(file, columns=["user_id"]) for file in self.sequences]
        return replace(vocabulary, users=pa.concat_tables(users)["user_id"].combine_chunks().sort())
