"""All that a scorer takes from a day's counts. With a model it makes a scorer, and it is saved beside the weights."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from safetensors.numpy import load_file, save

from ..data.co_visits import CoVisits
from ..data.item_stats import ItemStats
from ..data.vocabulary import Floats, Indices
from ..recipes import Recipe
from ..recipes.model import Model
from ..retrieval.item_bias import ItemBias
from ..settings.correction import Correction
from ..settings.members import CLICK_TOWERS, TOWERS
from ..settings.presets import CO_VISITS, POPULAR, REPEATS
from .baselines import PRIOR, Baseline
from .blend import PRIORS, Blend
from .members import CoVisitsMember, Member, PopularMember, RepeatsMember, TowersMember
from .popular import Popular
from .scorer import Scorer
from .towers import NO_ITEMS, Towers

ITEM_TERMS, CO_VISIT_TABLE = "terms.parquet", "co-visits.safetensors"
PROPOSING_STRENGTH = 0.5  # the towers then reach both the head and the tail


@dataclass(frozen=True)
class Terms:
    biases: Sequence[ItemBias]  # one for each correction. A blend has one, which is for its vectors and its fallback
    co_visits: CoVisits | None = None
    strengths: Sequence[float] = ()  # a blend's, one for each correction
    by_item: Mapping[str, Floats] = field(default_factory=dict)  # what a blend's members read, each [M]

    @classmethod
    def of(
        cls, model: Model, stats: ItemStats, corrections: Sequence[Correction], for_vectors: Correction | None = None
    ) -> "Terms":
        """A blend's corrections share a half-life. `for_vectors` is the correction of its towers when alone."""
        if model.combiner is None:
            biases = [ItemBias.of(model, stats, correction) for correction in corrections]
            return cls(biases, stats.co_visits if model.settings.needs_co_visits else None)
        half_life = corrections[0].half_life
        by_item = {name: stats.with_new_items_lifted(stats.log_prior(hours)) for name, hours in PRIORS.items()}
        by_item[POPULAR] = np.where(stats.eligible, stats.log_prior(half_life), np.float32(-np.inf))
        for name, towers in _towers(model).items():
            # Towers that have learned from impressions are free of exposure as they are.
            proposing, free = (0, 0) if towers.settings.has_own_prior else (PROPOSING_STRENGTH, 1)
            by_item[f"{name}_proposing"] = ItemBias.of(towers, stats, Correction(proposing, half_life)).personal
            bias = ItemBias.of(towers, stats, Correction(free, None)).personal
            by_item[f"{name}_exposure_free"] = np.where(stats.eligible, bias, np.float32(0))
        own = ItemBias.of(model, stats, for_vectors or corrections[0])
        own = own if model.settings.has_own_prior else replace(own, prior=by_item[POPULAR])
        return cls([own], stats.co_visits, [correction.strength or 0 for correction in corrections], by_item)

    def scorer(self, model: Model, blocked: Indices = NO_ITEMS) -> Scorer:
        if model.network is not None and model.combiner is None:
            return Towers(model.network, self.biases, blocked)
        priors = [bias.without(blocked).prior for bias in self.biases]
        fallback = Popular(priors * max(1, len(self.strengths)))
        if self.co_visits is None:
            return fallback
        is_offered = np.isfinite(priors[0])
        members: dict[str, Member] = {CO_VISITS: CoVisitsMember(self.co_visits, is_offered)}
        if model.settings.recipe != CO_VISITS:
            members[REPEATS] = RepeatsMember(is_offered)
        if model.combiner is None:
            return Baseline(members | {POPULAR: PopularMember(fallback, {PRIOR: priors[0]})}, fallback)
        popular = Popular([np.where(is_offered, self.by_item[POPULAR], np.float32(-np.inf))])
        members[POPULAR] = PopularMember(popular, {name: self.by_item[name] for name in PRIORS})
        towers = {name: self._member(name, own.network, blocked) for name, own in _towers(model).items() if own.network}
        vectors = Towers(towers[TOWERS].towers.network, self.biases, blocked, towers[TOWERS].towers.items)
        return Blend(towers | members, fallback, model.combiner, self.strengths, vectors)

    def _member(self, name: str, network: Recipe, blocked: Indices) -> TowersMember:
        bias = ItemBias(self.by_item[f"{name}_proposing"], self.by_item[POPULAR])
        return TowersMember(name, Towers(network, [bias], blocked), self.by_item[f"{name}_exposure_free"])

    def save(self, folder: Path) -> None:
        """Under one correction."""
        (bias,), strengths = self.biases, {"strengths": json.dumps(self.strengths)}
        pq.write_table(pa.table(vars(bias) | dict(self.by_item), metadata=strengths), folder / ITEM_TERMS)
        if self.co_visits:
            (folder / CO_VISIT_TABLE).write_bytes(save(vars(self.co_visits)))

    @classmethod
    def load(cls, folder: Path) -> "Terms":
        table = pq.read_table(folder / ITEM_TERMS)
        by_item = {name: table[name].to_numpy() for name in table.column_names}
        return cls(
            [ItemBias(by_item.pop("personal"), by_item.pop("prior"))],
            CoVisits(**load_file(folder / CO_VISIT_TABLE)) if (folder / CO_VISIT_TABLE).exists() else None,
            json.loads(table.schema.metadata[b"strengths"]) if by_item else (),
            by_item,
        )


def _towers(model: Model) -> dict[str, Model]:
    return {TOWERS: model} | ({CLICK_TOWERS: model.click_towers} if model.click_towers else {})
