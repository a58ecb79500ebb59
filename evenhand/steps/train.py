"""Write a model's two sets of weights: `judged` has not seen the holdout, and `served` has caught up."""

import logging
import shutil
from datetime import date
from typing import Any, cast

import torch

from evenhand.champions import choose_incumbent
from evenhand.config import INCUMBENT
from evenhand.days import ONE_DAY, start_of
from evenhand.facts import Sequenced, Start, Trained, Version
from evenhand.hardware import device_for
from evenhand.journal import Journal
from evenhand.own_recipes import recipe_source
from evenhand.run import Run
from evenhand.steps import Job, Output
from evenhand.steps.moments import day_to_end_on, judged_moment, served_moment
from evenhand.steps.warm_start import as_incumbent, choose_start
from evenhand.store import fingerprint, folder_digest
from evenhand.training.auto import suited
from evenhand.training.catch_up import catch_up, pass_over
from evenhand.training.checkpoints import Checkpoints
from evenhand.training.corpus import Corpus
from evenhand.training.errors import TrainingError
from evenhand.training.examples import Examples
from evenhand.training.model import Model
from evenhand.training.model_files import load_model, save_model
from evenhand.training.moment import Moment
from evenhand.training.settings import RecipeSettings
from evenhand.training.shards import Selection
from evenhand.training.trainer import Curve, train
from evenhand.training.workers import train_together

log = logging.getLogger(__name__)


def outside(run: Run, model: str) -> dict[str, Any] | None:
    """The incumbent; or the code of a user's own recipe, and the weights that a warm start begins from.

    A finished run keeps the weights that it began from, whatever has been trained or promoted since.
    """
    stored = run.stored(f"train.{model}") if run.is_whole("promote") else None
    if model == INCUMBENT:
        if stored and (stored.outside or {}).get("origin") not in Journal.of(run.home).rolled_back():
            return cast(dict[str, Any] | None, stored.outside)
        incumbent = choose_incumbent(run.config, run.day, run.facts("sequences", Sequenced).holdout_from)
        return incumbent.model_dump(mode="json") if incumbent else None
    lineage = fingerprint(_settings(run, model), (recipe_source(run.config, run.config.model(model)) or b"").hex())
    if stored and stored.outside["lineage"] == lineage and (run.config.warm_start or not stored.outside["weights"]):
        return cast(dict[str, Any], stored.outside)
    return choose_start(run, model, lineage).model_dump(mode="json")


def execute(job: Job) -> Output:
    if job.model != INCUMBENT:
        trained = _train_contender(job, str(job.model), Start.model_validate(job.outside))
    elif job.outside:
        trained = _continue_incumbent(job, Version.model_validate(job.outside))
    else:
        return Output(Trained())
    # A GPU does not repeat its weights exactly, so later steps must depend on the weights themselves.
    data = [job.run.result(step).identity for step in ("sequences", "popularity")]
    origin = job.outside.get("fingerprint")
    return Output(trained, identity=fingerprint(data, origin, folder_digest(job.folder)))


def _corpus(run: Run, with_pairs: bool) -> Corpus:
    pairs = run.folder("pairs") / "shards" if with_pairs else None
    return Corpus.at(
        run.folder("sequences") / "shards",
        pairs,
        run.folder("sequences") / "visits",
        run.folder("mutual-information") / "pairs",
        start_of(min(run.pin.days), run.pin.timezone),
    )


def _settings(run: Run, name: str) -> RecipeSettings:
    holdout, pin = run.facts("sequences", Sequenced), run.pin
    has_unclicked = any(one.events > one.clicks for day, one in pin.days.items() if day < holdout.holdout_from)
    is_judged_well = holdout.is_sufficient and holdout.evidence != "clicks"
    uses_impressions = run.config.has_impressions and has_unclicked and is_judged_well
    return suited(run.config.model(name), bool(pin.catalogue and pin.catalogue.fields), uses_impressions)


def _train_contender(job: Job, name: str, start: Start) -> Trained:
    run, settings = job.run, _settings(job.run, name)
    if same := as_incumbent(run, start):
        log.info("%s: its weights of %s are the incumbent's, which have caught up already", name, start.day)
        shutil.copytree(run.folder(f"train.{INCUMBENT}"), job.folder)
        return same.model_copy(update={"incumbent": None, "curves": {"loss": []} | same.curves})
    corpus, holdout_from = _corpus(run, settings.needs_pairs), run.facts("sequences", Sequenced).holdout_from
    before_holdout = start_of(holdout_from, run.config.timezone)
    if start.weights and start.day:
        log.info("%s: starting from the weights of %s", name, start.day)
        earlier = load_model(run.home.path(start.weights), _device(run))
        model = _carried(earlier, corpus, judged_moment(run))
        unseen = Selection(start_of(start.day + ONE_DAY, run.config.timezone), before_holdout)
        curve = pass_over(model, corpus, unseen, name, _checkpoints(job, "training"))
        # The earlier weights still know the items that have left the window and come back in the holdout.
        latest = model if curve else earlier
    else:
        model = _untrained(run, settings, corpus, judged_moment(run))
        examples = corpus.examples(model, Selection(until=before_holdout))
        if not len(examples):
            log.info("%s: nothing precedes the holdout, so it trains on all that there is, unjudged", name)
            model = _untrained(run, settings, corpus, served_moment(run))
            model, curve = _trained(job, model, corpus, corpus.examples(model, Selection()))
            save_model(model, job.folder / "served")
            return Trained(settings=model.settings, curves={"loss": curve})
        model, curve = _trained(job, model, corpus, examples)
        if model.network and not settings.has_own_prior and (last := day_to_end_on(run)):
            model, more = _ended_on(job, model, corpus, last, before_holdout)
            curve = curve + [(curve[-1][0] + step, loss) for step, loss in more]
        latest = model
    save_model(model, job.folder / "judged")
    caught_up = _catch_up(job, latest, corpus, holdout_from)
    return caught_up.model_copy(update={"is_judged": True, "curves": {"loss": curve} | caught_up.curves})


def _untrained(run: Run, settings: RecipeSettings, corpus: Corpus, moment: Moment) -> Model:
    vocabulary = corpus.vocabulary_for(settings, moment.vocabulary)
    return Model.untrained(settings, vocabulary, _device(run), recipe_source(run.config, settings))


def _trained(job: Job, model: Model, corpus: Corpus, examples: Examples) -> tuple[Model, Curve]:
    workers, checkpoints = job.run.config.execution.training.workers, _checkpoints(job, "training")
    if workers > 1 and model.network is not None and len(examples):
        return train_together(model, corpus, examples.selection.until, workers, checkpoints)
    return model, train(model, corpus, examples, checkpoints=checkpoints)


def _ended_on(job: Job, model: Model, corpus: Corpus, last: date, until: int) -> tuple[Model, Curve]:
    """Pass over the last day again. The incumbent has ended on it, and would otherwise win for that alone."""
    copy, recent = model.carried_to(model.vocabulary), Selection(start_of(last, job.run.config.timezone), until)
    return copy, pass_over(copy, corpus, recent, f"{job.model}'s pass over {last}", _checkpoints(job, "last-day"))


def _device(run: Run) -> torch.device:
    return device_for(run.config, "train")


def _checkpoints(job: Job, phase: str) -> Checkpoints:
    return Checkpoints(job.checkpoints / phase, 60 * job.run.config.execution.training.checkpoint_minutes)


def _continue_incumbent(job: Job, incumbent: Version) -> Trained:
    run = job.run
    model = load_model(run.home.path(incumbent.weights), _device(run))
    corpus = _corpus(run, run.config.needs_pairs)
    if not corpus.files(model.settings.batch_kind):
        log.warning("the run has no %s for the incumbent, so only its prior catches up", model.settings.batch_kind)
    is_judged = incumbent.day < run.facts("sequences", Sequenced).holdout_from
    if is_judged:
        save_model(_carried(model, corpus, judged_moment(run)), job.folder / "judged")
    try:
        caught_up = _catch_up(job, model, corpus, incumbent.day + ONE_DAY)
    except TrainingError as error:
        # Its settings are stored with it, so no change to the config could mend a failure here.
        log.warning("the incumbent keeps its weights, and only its prior catches up: %s", error)
        save_model(_carried(model, corpus, served_moment(run)), job.folder / "served")
        caught_up = Trained(settings=model.settings)
    return caught_up.model_copy(update={"is_judged": is_judged, "incumbent": incumbent})


def _carried(model: Model, corpus: Corpus, moment: Moment) -> Model:
    return model.carried_to(corpus.vocabulary_for(model.settings, moment.vocabulary))


def _catch_up(job: Job, model: Model, corpus: Corpus, first_unseen: date) -> Trained:
    run = job.run
    served, since = _carried(model, corpus, served_moment(run)), start_of(first_unseen, run.config.timezone)
    outcome = catch_up(
        served, corpus, since, run.day.toordinal(), f"{job.model}'s catch-up", _checkpoints(job, "catch-up")
    )
    save_model(served, job.folder / "served")
    return Trained(settings=model.settings, curves={"catch_up_loss": outcome.curve}, metrics=outcome.metrics)
