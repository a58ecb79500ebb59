"""Find the earlier weights that a model may go on from."""

from evenhand.config import INCUMBENT
from evenhand.days import ONE_DAY
from evenhand.facts import Sequenced, Start, Trained
from evenhand.journal import Journal
from evenhand.run import Run
from evenhand.store import folder_digest


def choose_start(run: Run, model: str, lineage: str) -> Start:
    """The latest of the same settings and code that have seen none of the holdout, if the config allows any.

    Weights that come down from a day that was rolled back are passed over.
    """
    config, holdout_from = run.config, run.facts("sequences", Sequenced).holdout_from
    journal = Journal.of(run.home)
    rolled_back = journal.rolled_back()
    spoilt = {move.day for move in journal.moves if move.origin in rolled_back}
    for day in reversed(run.home.run_days() if config.warm_start else []):
        earlier = Run(config, day).stored(f"train.{model}") if day < holdout_from else None
        if earlier and (start := Start.model_validate(earlier.outside)).lineage == lineage:
            if (run.day - start.cold_day).days >= config.cold_start_days:
                break
            if any(start.cold_day <= one <= day for one in spoilt):
                continue
            return Start(lineage=lineage, cold_day=start.cold_day, day=day, weights=f"{earlier.folder}/served")
    return Start(lineage=lineage, cold_day=run.day)


def as_incumbent(run: Run, start: Start) -> Trained | None:
    """The incumbent's training, if this run has done it already and it is the very work of this warm start."""
    task = f"train.{INCUMBENT}"
    if not start.weights or not run.is_whole(task):
        return None
    trained, day_before = run.facts(task, Trained), run.facts("sequences", Sequenced).holdout_from - ONE_DAY
    # Without a curve its catch-up has failed, which a contender must do for itself.
    if not (trained.incumbent and trained.curves and trained.incumbent.day == start.day == day_before):
        return None
    digests = {folder_digest(run.home.path(weights)) for weights in (start.weights, trained.incumbent.weights)}
    return trained if len(digests) == 1 else None
