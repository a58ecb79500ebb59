"""A recipe's weights with the vocabulary that they belong to."""

from dataclasses import dataclass

import torch

from .recipes import Recipe, build_recipe
from .settings import POPULAR, RecipeSettings
from .towers import ItemTower
from .vocabulary import NONE, Vocabulary, positions


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True)
class Model:
    settings: RecipeSettings
    vocabulary: Vocabulary
    network: Recipe | None  # `popular` has none
    device: torch.device

    @classmethod
    def untrained(cls, settings: RecipeSettings, vocabulary: Vocabulary, device: torch.device) -> "Model":
        if settings.recipe == POPULAR:
            return cls(settings, vocabulary, None, device)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            return cls(settings, vocabulary, build_recipe(settings, vocabulary).to(device).eval(), device)

    @torch.no_grad()
    def carried_to(self, vocabulary: Vocabulary) -> "Model":
        """A copy for another vocabulary. Items and feature values keep their vectors by name; queues are emptied."""
        copy = Model.untrained(self.settings, vocabulary, self.device)
        if self.network is None or copy.network is None:
            return copy
        rows = {
            "ids": torch.from_numpy(positions(vocabulary.ids, self.vocabulary.ids)).to(self.device),
            "values": torch.from_numpy(positions(vocabulary.values, self.vocabulary.values)).to(self.device),
        }
        for old, new in zip(self.network.modules(), copy.network.modules(), strict=True):
            for name, parameter in new.named_parameters(recurse=False):
                if isinstance(new, ItemTower):
                    known = rows[name] != NONE
                    parameter[known] = old.get_parameter(name)[rows[name][known]]
                else:
                    parameter.copy_(old.get_parameter(name))
        return copy
