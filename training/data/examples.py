"""Training examples, streamed a shard at a time in the kind of batch that a recipe asks for."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from ..settings.recipe import BatchKind, RecipeSettings
from .batches import Batch
from .packing import packed, packed_steps
from .shards import PairShard, Selection, Shard, VisitShard
from .vocabulary import Vocabulary

SHARDS: dict[str, type[Shard]] = {"pairs": PairShard, "visits": VisitShard}


class Examples:
    def __init__(
        self,
        files: Sequence[Path],
        kind: BatchKind,
        settings: RecipeSettings,
        vocabulary: Vocabulary,
        device: torch.device,
        selection: Selection,
    ) -> None:
        self.device, self.selection = device, selection
        self._files, self._source = files, (vocabulary, selection, device)
        self._kind, self._size, self._length = kind, settings.batch_size, settings.history
        self._held: tuple[Path, Shard] | None = None
        self._count = 0
        self.steps = 0
        """In one pass."""
        self.counts = torch.zeros(len(vocabulary), dtype=torch.long, device=device)
        """[M] how often each item is a target, a side of a pair or an impression."""
        self.clicks = torch.zeros_like(self.counts)
        """[M] the same, without the impressions that were not clicked."""
        for shard in self.shards():
            clicked = shard.targets[shard.labels > 0] if isinstance(shard, VisitShard) else shard.learned_items()
            self.clicks += clicked.bincount(minlength=len(vocabulary))
            self._count += len(shard)
            self.counts += shard.learned_items().bincount(minlength=len(vocabulary))
            if self._kind == "windows":
                self.steps += packed_steps(shard, self._size, self._length)
            else:
                self.steps += -(-len(shard) // self._size)

    def __len__(self) -> int:
        return self._count

    def shards(self) -> Iterator[Shard]:
        return map(self._load, self._files)

    def shuffled(self, order: torch.Generator) -> Iterator[Batch]:
        """One pass. Users are dealt to shards by hash, so a shuffled shard is a fair sample of all examples."""
        for place in torch.randperm(len(self._files), generator=order).tolist():
            shard = self._load(self._files[place])
            if not len(shard):
                continue
            if self._kind == "windows":
                yield from packed(shard, self._size, self._length, order)
            elif isinstance(shard, VisitShard):
                yield from shard.shuffled(self._size, self._length, order)
            else:
                batch = shard.with_futures if self._kind == "futures" else shard.batch
                for rows in torch.randperm(len(shard), generator=order).to(self.device).split(self._size):
                    yield batch(rows, self._length)

    def _load(self, file: Path) -> Shard:
        if self._held is None or self._held[0] != file:
            self._held = file, SHARDS.get(self._kind, Shard).read(file, *self._source)
        return self._held[1]
