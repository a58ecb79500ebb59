"""The data steps' outputs, as training reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..data.examples import Examples
from ..data.item_tables import read_mutual_information
from ..data.shards import Selection
from ..data.vocabulary import Vocabulary
from ..recipes.model import Model
from ..settings.recipe import BatchKind, RecipeSettings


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
        return cls(
            sorted(sequences.glob("*.parquet")),
            sorted(pairs.glob("*.parquet")) if pairs else (),
            sorted(visits.glob("*.parquet")),
            read_mutual_information(mutual_information),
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
