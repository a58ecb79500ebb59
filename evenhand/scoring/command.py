"""Score each set of lists on the same clicks."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from tabulate import tabulate

from evenhand.config.settings import Config
from evenhand.errors import UsageError
from evenhand.ingest.intake import ingest_files
from evenhand.ingest.ledger import Ledger
from evenhand.pipeline.published import published_before
from evenhand.registry.versions import FALLBACK_LIST, USERS_LISTS
from evenhand.scoring.given_lists import read_lists
from evenhand.scoring.period import returning_users
from evenhand.storage.layout import Home
from evenhand.storage.locks import shared_lock
from evenhand.storage.table_files import unnest
from evenhand.training.data.vocabulary import NONE, Vocabulary, positions
from evenhand.training.evaluation.evaluator import Evaluator
from evenhand.training.evaluation.intervals import Ratio, paired_error
from evenhand.training.evaluation.metrics import accuracy
from evenhand.training.evaluation.targets import Targets
from evenhand.training.recipes.model import Model
from evenhand.training.scorers.scorer import id_lists
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.evidence import LOGGED, WEIGHTED
from evenhand.training.settings.presets import BASELINES
from evenhand.training.settings.recipe import LONGEST_LIST, RecipeSettings

YOURS = "yours"
TITLES = {LOGGED: "hit rate", WEIGHTED["clicks"]: "inverse-popularity hit rate", "ndcg": "NDCG"}


@dataclass(frozen=True)
class Comparison:
    users: int
    events: int
    lists: dict[str, dict[str, float]]  # by name: the metrics, and the interval of the lead over the file's hit rate

    @classmethod
    def of(cls, panel: pa.Table, lists: Mapping[str, pa.Array], k: int) -> "Comparison":
        """Each set has a list of ids, or a null, for each of the panel's users."""
        clicked = Vocabulary.build(pc.list_flatten(panel["targets"]).combine_chunks())
        targets, ratios = Targets.of(panel, clicked), dict[str, dict[str, Ratio]]()
        figures = {}
        for name, own in lists.items():
            (rows, ranks), ids = unnest(own := pc.list_slice(own, 0, k)), pc.list_flatten(own)
            table = np.full((len(panel), k), NONE)
            table[rows, ranks.to_numpy() - 1] = positions(ids, clicked.ids)
            ratios[name] = accuracy(targets.ranks(table), targets, k)
            ours, theirs = ratios[name][LOGGED], ratios[YOURS][LOGGED]
            lead, margin = ours.value - theirs.value, 1.96 * paired_error(ours, theirs)
            figures[name] = {metric: ratios[name][metric].value for metric in TITLES} | {
                "distinct_items": len(pc.unique(ids)),
                "lead_low": lead - margin,
                "lead_high": lead + margin,
            }
        return cls(len(panel), len(targets.items), figures)

    def __str__(self) -> str:
        rows = [
            [name, *(f"{own[metric]:.4f}" for metric in TITLES), f"{own['distinct_items']:,}"]
            + [f"{own['lead_low']:+.4f} to {own['lead_high']:+.4f}"] * (name != YOURS)
            for name, own in self.lists.items()
        ]
        header = ["lists", *TITLES.values(), "items", "lead in hit rate, 95% interval"]
        table = tabulate(rows, header, disable_numparse=True)
        return f"{self.events:,} distinct clicks by {self.users:,} users\n\n{table}"


@dataclass(frozen=True)
class Scores:
    k: int
    returning_users: Comparison
    users_with_a_list: Comparison | None  # where the file lacks some of them

    def __str__(self) -> str:
        text = f"Lists of {self.k}, for all returning users: {self.returning_users}"
        if self.users_with_a_list:
            text += f"\n\nAbove, a user whom the file lacks is a miss. Without those users: {self.users_with_a_list}"
        return text


def score(config: Config, file: Path, first: date, last: date, k: int | None) -> Scores:
    """`k` defaults to the length of the file's longest list."""
    if last < first:
        raise UsageError(f"--to ({last}) is before --from ({first}).")
    given, home = read_lists(file, config.events), config.storage
    k = k or int(pc.max(pc.list_value_length(given["items"])).as_py())
    if k > LONGEST_LIST:
        raise UsageError(f"Lists may have {LONGEST_LIST:,} items, not {k:,}. Score the first few with --k.")
    ledger = Ledger.of(home) if home.is_read_only else ingest_files(config)
    with shared_lock(home), TemporaryDirectory() as scratch:
        held_out = returning_users(config, ledger, first, last, k, Path(scratch))
        panel = held_out.panel
        lists = {YOURS: _for_users(given, panel), **_published(home, first, panel, k), **_baselines(held_out)}
    has_list = lists[YOURS].is_valid()
    if not has_list.true_count:
        theirs, ours = given["user_id"][0].as_py(), panel["user_id"][0].as_py()
        raise UsageError(
            f"{file} has a list for none of the {len(panel):,} users who came back from {first} to {last}. "
            f"Its users are like {theirs!r:.80}, and the log's like {ours!r:.80}."
        )
    listed = {name: own.filter(has_list) for name, own in lists.items()}
    among = Comparison.of(panel.filter(has_list), listed, k) if has_list.false_count else None
    return Scores(k, Comparison.of(panel, lists, k), among)


def _for_users(lists: pa.Table, panel: pa.Table) -> pa.Array:
    places = pc.index_in(panel["user_id"], lists["user_id"].combine_chunks())
    return lists["items"].take(places).cast(pa.list_(pa.string())).combine_chunks()


def _published(home: Home, first: date, panel: pa.Table, k: int) -> dict[str, pa.Array]:
    if not (published := published_before(home, first)):
        return {}
    number, folder = published
    is_wanted = pc.field("user_id").isin(panel["user_id"].combine_chunks())
    own = _for_users(pq.read_table(folder / USERS_LISTS, columns=["user_id", "items"], filters=is_wanted), panel)
    fallback = pq.read_table(folder / FALLBACK_LIST)["items"].cast(own.type)[0]
    shorter = f", only {len(fallback)} long" * (len(fallback) < k)
    return {f"evenhand, version {number}{shorter}": pc.coalesce(own, fallback)}


def _baselines(held_out: Evaluator) -> dict[str, pa.Array]:
    """With the half-life that does best on these very clicks, which favours them."""
    vocabulary, correction = held_out.item_stats.vocabulary, Correction(None, held_out.best_half_life("clicks"))
    lists: dict[str, pa.Array] = {}
    for recipe in BASELINES:
        found = held_out.lists(
            Model.untrained(RecipeSettings.model_validate(recipe), vocabulary, torch.device("cpu")), correction
        )
        lists[recipe] = id_lists(vocabulary.ids, found.items, found.scores)["items"].combine_chunks()
    return lists
