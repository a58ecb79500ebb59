"""What each user preferred to what, for the recipes that learn from pairs."""

from dataclasses import dataclass

from evenhand.pipeline.results import PreferencePairs, Sequences
from evenhand.pipeline.tables import write_pairs
from evenhand.pipeline.window import WindowJob


@dataclass
class BuildPairs(WindowJob):
    sequences: Sequences

    def execute(self) -> PreferencePairs:
        outcome, limit = self.config.events.outcome, self.config.max_clicks_per_user
        write_pairs(self.events(), outcome, limit, self.sequences.shards, self.path(PreferencePairs.shards))
        return PreferencePairs()
