"""All that a model has learned, with the vocabulary that it belongs to."""

from dataclasses import dataclass, replace

import torch

from ..data.vocabulary import NONE, Vocabulary, positions
from ..nn.combiner import Combiner
from ..nn.encoders.intentions import with_intention_count
from ..settings.recipe import RecipeSettings
from . import Composed, Recipe
from .custom import recipe_class


@dataclass(frozen=True)
class Model:
    settings: RecipeSettings
    vocabulary: Vocabulary
    network: Recipe | None  # a baseline has none
    device: torch.device
    source: bytes | None = None  # of the module that holds a user's own recipe
    combiner: Combiner | None = None  # a blend's, on the CPU. Until it has one, it is its towers alone
    click_towers: "Model | None" = None  # of a blend whose own towers learn from impressions

    @classmethod
    def untrained(
        cls, settings: RecipeSettings, vocabulary: Vocabulary, device: torch.device, source: bytes | None = None
    ) -> "Model":
        if settings.is_baseline:
            return cls(settings, vocabulary, None, device)
        if settings.encoder.kind == "intentions":
            settings = settings.model_copy(update={"encoder": with_intention_count(settings.encoder, vocabulary)})
        recipe = Composed if source is None else recipe_class(settings.recipe, source)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            return cls(settings, vocabulary, recipe(settings, vocabulary).to(device).eval(), device, source)

    @property
    def towers_alone(self) -> "Model":
        return replace(self, settings=self.settings.towers, combiner=None, click_towers=None)

    @torch.no_grad()
    def carried_to(self, vocabulary: Vocabulary) -> "Model":
        """A copy for another vocabulary. Whatever has a name there keeps its vector; queues are emptied."""
        copy = Model.untrained(self.settings, vocabulary, self.device, self.source)
        if self.network is None or copy.network is None:
            return copy
        for old, new in zip(self.network.modules(), copy.network.modules(), strict=True):
            for name, parameter in new.named_parameters(recurse=False):
                if key := getattr(new, "keyed_by", {}).get(name):
                    rows = torch.from_numpy(positions(vocabulary.names(key), self.vocabulary.names(key))).to(
                        self.device
                    )
                    parameter[rows != NONE] = old.get_parameter(name)[rows[rows != NONE]]
                else:
                    parameter.copy_(old.get_parameter(name))
        click_towers = self.click_towers and self.click_towers.carried_to(vocabulary)
        return replace(copy, combiner=self.combiner, click_towers=click_towers)
