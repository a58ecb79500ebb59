"""What a recipe's parts are told before training begins."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import Tensor


@dataclass(frozen=True)
class TrainingStats:
    targets: Tensor  # [M] each item's count among the examples to come
    clicks: Tensor  # [M] its clicks in the whole window, of which fine-tuning may see only the end
    steps: int
    mutual_information: Mapping[tuple[str, str], float] = field(default_factory=dict)  # adjusted, by feature names
