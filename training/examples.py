"""Training examples, streamed from shards of click sequences: each click, with the clicks before it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray
from torch import Tensor

from .histories import clicks_before
from .vocabulary import Vocabulary, positions

UserFilter = Callable[[NDArray[np.int64]], NDArray[np.bool_]]  # from users' draws


@dataclass(frozen=True)
class Batch:
    history: Tensor  # [B, T], the latest click last, padded on the left with NONE
    target: Tensor  # [B]
    user: Tensor  # [B], equal for rows of the same user


@dataclass(frozen=True)
class Shard:
    items: Tensor  # [N] every user's clicks, one user after another
    starts: Tensor  # [N] where each click's user begins
    users: Tensor  # [N] each click's user's draw
    targets: Tensor  # [n] the clicks to learn from

    def batch(self, clicks: Tensor, history: int) -> Batch:
        return Batch(
            clicks_before(self.items, self.starts[clicks], clicks, history), self.items[clicks], self.users[clicks]
        )


class Examples:
    """The clicks from `since` up to `until` (microseconds), with one shard in memory at a time.

    A user's first click is an example too, with an empty history. Targets are then distributed exactly
    as clicks are, and every clicked item is trained.
    """

    def __init__(
        self,
        files: Sequence[Path],
        vocabulary: Vocabulary,
        device: torch.device,
        since: int = 0,
        until: int = 2**62,
        users: UserFilter | None = None,
    ) -> None:
        self.device = device
        self._files, self._vocabulary, self._span, self._users = files, vocabulary, (since, until), users
        self._held: tuple[Path, Shard] | None = None
        self._sizes: list[int] = []
        self.counts = torch.zeros(len(vocabulary), dtype=torch.long, device=device)
        """[M] how often each item is a target."""
        for shard in self.shards():
            self._sizes.append(len(shard.targets))
            self.counts += shard.items[shard.targets].bincount(minlength=len(vocabulary))

    def __len__(self) -> int:
        return sum(self._sizes)

    def steps(self, batch_size: int) -> int:
        return sum(-(-size // batch_size) for size in self._sizes)

    def shards(self) -> Iterator[Shard]:
        return map(self._load, self._files)

    def shuffled(self, batch_size: int, history: int) -> Iterator[Batch]:
        """One pass. Users are dealt to shards by hash, so a shuffled shard is a fair sample of all clicks."""
        for place in torch.randperm(len(self._files)).tolist():
            shard = self._load(self._files[place])
            order = shard.targets[torch.randperm(len(shard.targets)).to(self.device)]
            for start in range(0, len(order), batch_size):
                yield shard.batch(order[start : start + batch_size], history)

    def _load(self, file: Path) -> Shard:
        if self._held is None or self._held[0] != file:
            table = pq.read_table(file, columns=["draw", "items", "times"])
            sizes = pc.list_value_length(table["items"]).to_numpy().astype(np.int64)
            times = pc.list_flatten(table["times"]).to_numpy()
            users = np.repeat(table["draw"].to_numpy(), sizes)
            wanted = (times >= self._span[0]) & (times < self._span[1])
            if self._users:
                wanted &= self._users(users)
            items = positions(pc.list_flatten(table["items"]), self._vocabulary.ids)
            parts = items, np.repeat(np.cumsum(sizes) - sizes, sizes), users, np.flatnonzero(wanted)
            self._held = file, Shard(*(torch.from_numpy(part).to(self.device) for part in parts))
        return self._held[1]
