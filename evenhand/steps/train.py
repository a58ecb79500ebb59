"""Write a model's two sets of weights: `judged` has not seen the holdout, and `served` has caught up."""

import logging
from datetime import date
from typing import Any

from evenhand.champions import choose_incumbent
from evenhand.config import INCUMBENT
from evenhand.days import ONE_DAY, start_of
from evenhand.facts import Sequenced, Trained, Version
from evenhand.home import parquet_files
from evenhand.run import Run
from evenhand.steps import Job, Output
from evenhand.steps.moments import judged_moment, served_moment
from evenhand.store import fingerprint, folder_digest
from evenhand.training.catch_up import catch_up
from evenhand.training.examples import Examples
from evenhand.training.model import Model, default_device
from evenhand.training.model_files import load_model, save_model
from evenhand.training.trainer import Curve, default_epochs, fit

log = logging.getLogger(__name__)


def outside(run: Run, model: str) -> dict[str, Any] | None:
    """The incumbent. A finished run keeps the one that it had, whatever has become of the alias since."""
    if model != INCUMBENT:
        return None
    if run.is_whole("promote"):
        pinned: dict[str, Any] | None = run.result(f"train.{INCUMBENT}").outside
        return pinned
    incumbent = choose_incumbent(run.config, run.day, run.facts("sequences", Sequenced).holdout_from)
    return incumbent.model_dump(mode="json") if incumbent else None


def execute(job: Job) -> Output:
    if job.model != INCUMBENT:
        trained = _train_contender(job, str(job.model))
    elif job.outside:
        trained = _continue_incumbent(job, Version.model_validate(job.outside))
    else:
        return Output(Trained())
    # A GPU does not repeat its weights exactly, so later steps must depend on the weights themselves.
    data = [job.run.result(step).identity for step in ("sequences", "popularity")]
    return Output(
        trained, identity=fingerprint(data, job.outside and job.outside["fingerprint"], folder_digest(job.folder))
    )


def _train_contender(job: Job, name: str) -> Trained:
    run, settings, device = job.run, job.run.config.model(name), default_device()
    shards = parquet_files(run.folder("sequences") / "shards")
    holdout_from = run.facts("sequences", Sequenced).holdout_from
    vocabulary = judged_moment(run).vocabulary
    examples = Examples(shards, vocabulary, device, until=start_of(holdout_from, run.config.timezone))
    if not len(examples):
        log.info("%s: no click precedes the holdout, so it trains on all that there is, unjudged", name)
        model = Model.untrained(settings, served_moment(run).vocabulary, device)
        curve = _fit(model, Examples(shards, model.vocabulary, device))
        save_model(model, job.folder / "served")
        return Trained(settings=settings, curves={"loss": curve})
    model = Model.untrained(settings, vocabulary, device)
    curve = _fit(model, examples)
    save_model(model, job.folder / "judged")
    caught_up = _catch_up(job, model, holdout_from)
    return caught_up.model_copy(update={"is_judged": True, "curves": {"loss": curve} | caught_up.curves})


def _continue_incumbent(job: Job, incumbent: Version) -> Trained:
    model = load_model(job.run.home.path(incumbent.weights), default_device())
    is_judged = incumbent.day < job.run.facts("sequences", Sequenced).holdout_from
    if is_judged:
        save_model(model.carried_to(judged_moment(job.run).vocabulary), job.folder / "judged")
    caught_up = _catch_up(job, model, incumbent.day + ONE_DAY)
    return caught_up.model_copy(update={"is_judged": is_judged, "incumbent": incumbent})


def _fit(model: Model, examples: Examples) -> Curve:
    if model.network is None:
        return []
    epochs = model.settings.epochs or default_epochs(len(examples))
    log.info("%s: %d passes over %d clicks on %s", model.settings.name, epochs, len(examples), model.device)
    return fit(model.network, examples, examples.counts, epochs, model.settings.name)


def _catch_up(job: Job, model: Model, first_unseen: date) -> Trained:
    run = job.run
    served = model.carried_to(served_moment(run).vocabulary)
    shards = parquet_files(run.folder("sequences") / "shards")
    since = start_of(first_unseen, run.config.timezone)
    outcome = catch_up(served, shards, since, run.day.toordinal(), f"{job.model}'s catch-up")
    save_model(served, job.folder / "served")
    return Trained(settings=model.settings, curves={"catch_up_loss": outcome.curve}, metrics=outcome.metrics)
