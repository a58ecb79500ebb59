"""Item self-supervision (Yao et al., CIKM 2021): two views of an item's fields must recognise each other."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.training_stats import TrainingStats
from ...settings import parts
from ..towers import ItemTower
from .task import Encoded, Task


class ItemSSL(Task):
    """The id is field 0. Items are drawn evenly from the catalogue, so the tail learns as much as the head."""

    keyed_by = {"hidden_features": "fields"}
    closeness: Tensor  # [F, F] ranks of the fields' mutual information, highest on the diagonal

    def __init__(self, part: parts.ItemSSL, items: ItemTower) -> None:
        # Pretraining is followed by plain fine-tuning. An incumbent may outlive its catalogue's features.
        super().__init__(part.weight if items.fields and not part.pretrain_epochs else 0)
        self.part, self.size = part, max(1, min(part.items, len(items.ids)))
        self.pretraining_steps = part.pretrain_epochs * -(-len(items.ids) // self.size)
        fields, width = 1 + len(items.fields), items.ids.shape[1]
        self.hidden_id = nn.Parameter(torch.randn(1, width) / width)
        self.hidden_features = nn.Parameter(torch.randn(fields - 1, width) / width)
        self.register_buffer("closeness", torch.zeros(fields, fields), persistent=False)

    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        items.wake(torch.ones_like(stats.targets, dtype=torch.bool), with_ids=False)
        shared = torch.zeros(self.closeness.shape)
        for row, first in enumerate(items.fields, start=1):
            for column, second in enumerate(items.fields, start=1):
                shared[row, column] = stats.mutual_information.get((first, second), 0.0)
        self.closeness.copy_(shared.fill_diagonal_(torch.inf).unique(return_inverse=True)[1])

    def forward(self, encoded: Encoded, progress: Tensor) -> Tensor:
        return self.contrast(encoded.items)

    def contrast(self, items: ItemTower) -> Tensor:
        drawn, shown = self.draw(len(items.ids)), self.split()
        logits = self.view(items, drawn, shown) @ self.view(items, drawn, ~shown).T / self.part.temperature
        return F.cross_entropy(logits, torch.arange(len(drawn), device=drawn.device))

    def draw(self, count: int) -> Tensor:
        """[N] distinct items, each as likely as any other: one from each of N strata, turned by a random amount."""
        device = self.closeness.device
        bounds = torch.arange(self.size + 1, device=device) * count // self.size
        numbers = torch.randint(2**31, (self.size + 1,), device=device)
        return (bounds[:-1] + numbers[1:] % bounds.diff() + numbers[0]) % count

    def split(self) -> Tensor:
        """[F] the fields of one view. It holds for the whole batch, or the pattern itself would tell items apart."""
        fields, device = len(self.closeness), self.closeness.device
        keys, size = torch.rand(fields, device=device), fields // 2
        if self.part.kind == "ssl-cfm":
            anchor = torch.randint(fields, (1,), device=device)
            keys, size = keys / 2 + self.closeness.index_select(0, anchor)[0], 1 + min(fields // 2, fields - 2)
        return keys.argsort(descending=True).argsort() < size

    def view(self, items: ItemTower, drawn: Tensor, shown: Tensor) -> Tensor:
        """Unit vectors [N, d] of the drawn items [N], with a learned default for each field not shown [F]."""
        defaults = (~shown).float() @ torch.cat([self.hidden_id, self.hidden_features])
        shares = self.thinned(items.shares[drawn], items.membership) * (items.membership @ shown[1:].float())
        return F.normalize(items.mixed(items.of_ids(drawn) * shown[0] + items.of_values(drawn, shares) + defaults))

    def thinned(self, shares: Tensor, membership: Tensor) -> Tensor:
        """Shares [N, W] with values dropped at random. A field that would lose all its values keeps them."""
        kept = shares * (torch.rand_like(shares) >= self.part.dropout)
        left = kept @ membership @ membership.T
        return torch.where(left > 0, kept / left, shares)
