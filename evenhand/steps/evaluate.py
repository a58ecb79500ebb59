"""Tune the dials, measure every model on the holdout, and record the gate's verdict."""

from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand import gate
from evenhand.config import INCUMBENT
from evenhand.facts import DialPoint, Evaluated, Judged, Sequenced, Trained
from evenhand.graph import STEPS, tasks_of
from evenhand.hardware import device_for
from evenhand.run import Run
from evenhand.steps import Job, Output
from evenhand.steps.moments import holdout_exposure, judged_moment
from evenhand.training.dial import untuned_dial
from evenhand.training.exposure import lorenz
from evenhand.training.judging import Judge, Measured, Tuned
from evenhand.training.model_files import load_model
from evenhand.training.moment import Moment
from evenhand.training.presets import POPULAR
from evenhand.training.settings import Dial


def outside(run: Run, model: None) -> dict[str, Any] | None:
    """Of the gate's settings, this one holds for some days only."""
    fixed = run.config.gate.fixed_on(run.day)
    return fixed.model_dump(mode="json", exclude={"until"}) if fixed else None


def execute(job: Job) -> Output:
    run, config = job.run, job.run.config
    holdout = run.facts("sequences", Sequenced)
    trained = {str(task.model): run.facts(str(task), Trained) for task in tasks_of(STEPS["train"], config)}
    settings = {name: one.settings for name, one in trained.items() if one.settings}
    incumbent = trained[INCUMBENT].incumbent
    tuned = {name: Tuned(untuned_dial(one), {}) for name, one in settings.items()}
    held = {INCUMBENT: incumbent.dial} if incumbent else {}
    if fixed := config.gate.fixed_on(run.day):
        strength = untuned_dial(settings[fixed.model]).strength if fixed.strength is None else fixed.strength
        held[fixed.model] = Dial(strength, None if settings[fixed.model].has_own_prior else fixed.half_life_hours)
    tuned |= {name: Tuned(dial, {}) for name, dial in held.items()}
    moment = judged_moment(run)
    if not moment.eligible.any():  # before the holdout, so every list would be empty
        holdout = holdout.model_copy(update={"is_sufficient": False, "effective_users": 0})
    measured = _judge(run, moment, [name for name, one in trained.items() if one.is_judged], tuned, held, holdout)

    if fixed:
        decision = gate.decide_by_setting(fixed)
    elif holdout.is_sufficient:
        rates = {name: one.ratios for name, one in measured.items()}
        decision = gate.decide(rates, holdout.evidence, incumbent is not None, config.gate)
    else:
        decision = gate.decide_without_evidence(config.models[0].name, incumbent is not None, holdout)
    models = {}
    for name, one in settings.items():
        dial = tuned[name].dial
        models[name] = Judged(
            recipe=one.recipe,
            dial=dial,
            strength=one.native_strength if dial.strength is None else dial.strength,
            has_own_prior=one.has_own_prior,
            verdict=decision.verdict_on(name),
            metrics=(measured[name].metrics if name in measured else {}) | trained[name].metrics,
            tried=[
                DialPoint(
                    dial=point,
                    rates={rate: ratio.value for rate, ratio in tried.hits.items()},
                    coverage=tried.coverage,
                    gini=tried.gini,
                )
                for point, tried in tuned[name].tried.items()
            ],
            lorenz=measured[name].lorenz if name in measured else [],
        )
    return Output(
        Evaluated(
            evidence=holdout.evidence if holdout.is_sufficient else "none",
            lorenz=lorenz(moment.clicks[moment.eligible]),
            models=models,
            winner=decision.winner,
            reason=decision.reason,
        )
    )


def _judge(
    run: Run, moment: Moment, names: list[str], tuned: dict[str, Tuned], held: dict[str, Dial], holdout: Sequenced
) -> dict[str, Measured]:
    """Measure the named models, after replacing their entries in `tuned` if the evidence allows."""
    panel = pq.read_table(run.folder("sequences") / "panel", partitioning=None)
    if not len(panel) or not moment.eligible.any():
        return {}
    rules = moment, run.config.candidates.k, run.config.candidates.exclude_seen, holdout_exposure(run, moment)
    tuner, judge = (Judge(panel.filter(pc.field("judges") == half), *rules) for half in (False, True))
    models = {
        name: load_model(run.folder(f"train.{name}") / "judged", device_for(run.config, "evaluate")) for name in names
    }
    if holdout.is_sufficient:
        popular = next(model for model in models.values() if model.settings.recipe == POPULAR)
        tuned |= tuner.tune(models, held, popular, holdout.evidence, run.config.gate.keep_logged)
    return {name: judge.measure(model, tuned[name].dial) for name, model in models.items() if len(judge.panel)}
