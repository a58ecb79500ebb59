"""Find the earlier weights that a model may go on from."""

from datetime import date

from evenhand.config.settings import INCUMBENT
from evenhand.days import ONE_DAY
from evenhand.pipeline.results import Start, TrainedModel
from evenhand.pipeline.run import Run
from evenhand.registry.journal import Journal
from evenhand.storage.fingerprints import folder_digest


def choose_start(run: Run, model: str, lineage: str, holdout_from: date) -> Start:
    """The latest of the same settings and code that have seen none of the holdout, if the config allows any.

    Weights that come down from a day that was rolled back are passed over.
    """
    config, journal = run.config, Journal.of(run.home)
    rolled_back = journal.rolled_back()
    rolled_back_days = {move.day for move in journal.moves if move.origin in rolled_back}
    for day in reversed(run.home.run_days() if config.warm_start else []):
        earlier = Run(config, day).find(TrainedModel, model) if day < holdout_from else None
        if earlier and isinstance(start := earlier.began_from, Start) and start.lineage == lineage:
            if (run.day - start.cold_day).days >= config.cold_start_days:
                break
            if any(start.cold_day <= other <= day for other in rolled_back_days):
                continue
            return Start(lineage=lineage, cold_day=start.cold_day, day=day, weights=run.home.name_of(earlier.served))
    return Start(lineage=lineage, cold_day=run.day)


def as_incumbent(run: Run, start: Start, holdout_from: date) -> TrainedModel | None:
    """The incumbent's result, if this run has it already and it is the very work of this warm start."""
    trained = run.whole(TrainedModel, INCUMBENT)
    # Without a curve its fine-tuning has failed, which a new model must do for itself.
    if not (start.weights and trained and trained.incumbent and trained.curves):
        return None
    if not trained.incumbent.day == start.day == holdout_from - ONE_DAY:
        return None
    digests = {folder_digest(run.home.path(weights)) for weights in (start.weights, trained.incumbent.weights)}
    return trained if len(digests) == 1 else None
