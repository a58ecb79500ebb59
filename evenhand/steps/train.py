"""Write a model's two sets of weights: `judged` has not seen the holdout, and `served` has caught up."""

import logging
from datetime import date
from typing import Any

from evenhand.champions import choose_incumbent
from evenhand.config import INCUMBENT
from evenhand.days import ONE_DAY, start_of
from evenhand.facts import Sequenced, Trained, Version
from evenhand.own_recipes import recipe_source
from evenhand.run import Run
from evenhand.steps import Job, Output
from evenhand.steps.moments import judged_moment, served_moment
from evenhand.store import fingerprint, folder_digest
from evenhand.training.auto import suited
from evenhand.training.catch_up import catch_up
from evenhand.training.corpus import Corpus
from evenhand.training.errors import TrainingError
from evenhand.training.model import Model, default_device
from evenhand.training.model_files import load_model, save_model
from evenhand.training.moment import Moment
from evenhand.training.shards import Selection
from evenhand.training.trainer import train

log = logging.getLogger(__name__)


def outside(run: Run, model: str) -> dict[str, Any] | None:
    """The code of a user's own recipe, or the incumbent.

    A finished run keeps the incumbent that it had, whatever has become of the alias since.
    """
    if model != INCUMBENT:
        source = recipe_source(run.config, run.config.model(model))
        return None if source is None else {"fingerprint": fingerprint(source.hex())}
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


def _corpus(run: Run, with_pairs: bool) -> Corpus:
    pairs = run.folder("pairs") / "shards" if with_pairs else None
    return Corpus.at(
        run.folder("sequences") / "shards",
        pairs,
        run.folder("sequences") / "visits",
        run.folder("mutual-information") / "pairs",
    )


def _train_contender(job: Job, name: str) -> Trained:
    run, holdout = job.run, job.run.facts("sequences", Sequenced)
    pin = run.pin
    has_unclicked = any(one.events > one.clicks for day, one in pin.days.items() if day < holdout.holdout_from)
    is_judged_well = holdout.is_sufficient and holdout.evidence != "clicks"
    uses_impressions = run.config.events.has_impressions and has_unclicked and is_judged_well
    settings = suited(run.config.model(name), bool(pin.catalogue and pin.catalogue.fields), uses_impressions)
    corpus, holdout_from = _corpus(run, settings.needs_pairs), holdout.holdout_from

    def untrained(moment: Moment) -> Model:
        vocabulary = corpus.vocabulary_for(settings, moment.vocabulary)
        return Model.untrained(settings, vocabulary, default_device(), recipe_source(run.config, settings))

    model = untrained(judged_moment(run))
    examples = corpus.examples(model, Selection(until=start_of(holdout_from, run.config.timezone)))
    if not len(examples):
        log.info("%s: nothing to learn from precedes the holdout, so it trains on all that there is, unjudged", name)
        model = untrained(served_moment(run))
        curve = train(model, corpus, corpus.examples(model, Selection()))
        save_model(model, job.folder / "served")
        return Trained(settings=model.settings, curves={"loss": curve})
    curve = train(model, corpus, examples)
    save_model(model, job.folder / "judged")
    caught_up = _catch_up(job, model, corpus, holdout_from)
    return caught_up.model_copy(update={"is_judged": True, "curves": {"loss": curve} | caught_up.curves})


def _continue_incumbent(job: Job, incumbent: Version) -> Trained:
    run = job.run
    model = load_model(run.home.path(incumbent.weights), default_device())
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
    outcome = catch_up(served, corpus, since, run.day.toordinal(), f"{job.model}'s catch-up")
    save_model(served, job.folder / "served")
    return Trained(settings=model.settings, curves={"catch_up_loss": outcome.curve}, metrics=outcome.metrics)
