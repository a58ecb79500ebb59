"""A run's tables of items and its holdout, as training, evaluation and registration read them."""

from abc import ABC
from dataclasses import dataclass
from functools import cached_property

import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand.days import ONE_DAY
from evenhand.pipeline.job import Job
from evenhand.pipeline.results import Ingestion, Popularity, Sequences
from evenhand.training.data.item_stats import Catalogue
from evenhand.training.data.item_tables import ItemTables
from evenhand.training.evaluation.evaluator import Evaluator


@dataclass
class ModelJob(Job, ABC):
    """A step that works on models, with what the data steps have made for them."""

    snapshot: Ingestion
    sequences: Sequences
    popularity: Popularity

    @cached_property
    def items(self) -> ItemTables:
        catalogue = None
        if stored := self.snapshot.catalogue:
            items = pq.read_table(self.run.home.path(stored.folder), partitioning=None)
            catalogue = Catalogue(items, stored.fields, stored.has_start_dates)
        return ItemTables(
            self.popularity.daily,
            catalogue,
            co_visits=self.sequences.co_visits if self.config.needs_co_visits else None,
        )

    def holdout_halves(self) -> tuple[Evaluator, Evaluator]:
        """The tuning half and the test half. With too little evidence to tune on, everyone tests."""
        holdout, rule = self.sequences, self.config.list_rule
        stats = self.items.with_co_visits(self.items.stats_after(holdout.holdout_from - ONE_DAY), "before_holdout")
        panel = pq.read_table(holdout.panel, partitioning=None)
        panel = panel if stats.eligible.any() else panel[:0]  # or every list would be empty
        exposure = self.items.exposure_from(holdout.holdout_from, stats.vocabulary)
        is_test = pc.field("judges") | pc.scalar(not holdout.is_sufficient)
        tuning, test = (Evaluator(panel.filter(half), stats, rule, exposure) for half in (~is_test, is_test))
        return tuning, test
