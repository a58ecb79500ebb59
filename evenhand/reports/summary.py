"""A finished run in a few lines, for the terminal and the report alike."""

import textwrap
from dataclasses import dataclass

from tabulate import tabulate

from evenhand.config.settings import INCUMBENT
from evenhand.pipeline.results import Evaluation, Promotion, RegisteredVersion, Registration, Sequences
from evenhand.pipeline.run import Run
from evenhand.training.settings.evidence import LOGGED, RATES
from evenhand.training.settings.presets import BASELINES, POPULAR

RATE_HEADINGS = {"random": "random hits", "impressions": "weighted hits", "clicks": "weighted hits"}
SOURCES = {
    "random": "Clicks on randomly shown items",
    "impressions": "Clicks, each weighted by how rarely its item was shown,",
    "clicks": "Clicks alone",
}
LIMITS = {
    "random": (
        "Random traffic is free of exposure bias, but it measures single clicks, not what a changed list does to "
        "users over time."
    ),
    "impressions": (
        "The weights correct for how often an item was shown, but not for to whom or where in the list, and an "
        "item that was never shown earns nothing. Randomly shown traffic (events.random) would be cleaner."
    ),
    "clicks": (
        "Clicks cannot tell earned popularity from exposure. So the correction may cost logged hits as long as "
        "{budget:.0%} of them are kept (gate.keep_logged) and no baseline has more. That is a choice and not a "
        "measurement. A log with "
        "unclicked impressions (events.outcome) would show more."
    ),
    "none": "No popularity correction was tuned, and the figures can show a broken model but no small difference.",
}


@dataclass(frozen=True)
class Summary:
    header: list[str]
    rows: list[list[str]]
    verdict: str
    reason: str
    evidence: str
    limits: str

    def __str__(self) -> str:
        table = tabulate(self.rows, self.header, disable_numparse=True)
        lines = [
            f"Verdict: {self.verdict}",
            f"Reason: {self.reason}",
            f"Evidence: {self.evidence}",
            f"Limits: {self.limits}",
        ]
        return "\n".join([table, "", *(textwrap.fill(line, 110, break_on_hyphens=False) for line in lines)])


def half_life_text(hours: float | None) -> str:
    return "none" if hours is None else f"{hours:g} h"


def summarise(run: Run) -> Summary:
    evaluation, versions = run.result(Evaluation), run.result(Registration).versions
    holdout = run.result(Sequences)
    metrics = {
        RATES[holdout.evidence]: RATE_HEADINGS[holdout.evidence],
        LOGGED: "logged hits",
        "ndcg": "NDCG",
        "coverage": "coverage",
        "gini": "Gini",
    }
    rows = [
        [
            name if name == model.recipe else f"{name} ({model.recipe})",
            str(versions[name].number) if name in versions else "-",
            f"{model.strength:g}",
            half_life_text(model.correction.half_life),
            *(f"{model.metrics[key]:.4f}" if key in model.metrics else "-" for key in metrics),
            model.verdict,
        ]
        for name, model in evaluation.models.items()
    ]
    return Summary(
        header=["model", "version", "strength", "half-life", *metrics.values(), "verdict"],
        rows=rows,
        verdict=f"{_outcome(evaluation, versions[evaluation.winner])} {run.result(Promotion).note}",
        reason=evaluation.reason,
        evidence="There is too little to rank models." if evaluation.evidence == "none" else _evidence(run, holdout),
        limits=LIMITS[evaluation.evidence].format(budget=run.config.gate.keep_logged),
    )


def _outcome(evaluation: Evaluation, winner: RegisteredVersion) -> str:
    """Which model the day ends with and on what grounds, in words that agree with the reason below them."""
    name, model, number = evaluation.winner, evaluation.models[evaluation.winner], winner.number
    if name == INCUMBENT:
        return (
            f"The incumbent's model ({model.recipe}) is kept. It was brought up to date with the new clicks, and "
            f"registered again as version {number}."
        )
    if evaluation.fixed:
        grounds = "is taken, as the config fixes it"
    elif evaluation.evidence == "none":
        has_rejected = any(other.verdict == "rejected" for other in evaluation.models.values())
        grounds = (
            "is taken in place of the first model listed"
            if has_rejected
            else "is taken by default, as the first model listed"
        )
    else:
        grounds = "wins"
    if model.recipe in BASELINES:
        manner = "It is not personalised." if model.recipe == POPULAR else "It is a baseline, made from counts alone."
    elif model.has_own_prior and model.vector_correction and model.strength < 1:
        manner = f"It ranks {model.strength:.0%} by the click rate learned from impressions, and the rest by clicks."
    elif model.has_own_prior:
        manner = "It ranks by the click rate that it learned from impressions."
    else:
        manner = f"Its scores have {model.strength:.0%} of item popularity taken out."
    return f"{name} {grounds}. {manner}"


def _evidence(run: Run, holdout: Sequences) -> str:
    days = f"on {run.day}" if holdout.holdout_from == run.day else f"from {holdout.holdout_from} to {run.day}"
    history = " Each click is predicted from the clicks before it, with the weights frozen." * holdout.click_by_click
    return (
        f"{SOURCES[holdout.evidence]} {days}. Half of those users tune and half test, and the smaller half has "
        f"{holdout.effective_users:,.0f} effective users.{history}"
    )
