"""A finished run in a few lines, for the terminal and the report alike."""

import textwrap
from dataclasses import dataclass

from tabulate import tabulate

from evenhand.config import INCUMBENT
from evenhand.facts import Evaluated, Promoted, Registered, Sequenced
from evenhand.run import Run
from evenhand.training.evidence import LOGGED, RATES
from evenhand.training.presets import POPULAR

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
        "Clicks cannot tell earned popularity from exposure, so keeping {budget:.0%} of the logged hit rate is a "
        "budget (gate.keep_logged), not an estimate. Unclicked impressions (events.outcome) would show more."
    ),
    "none": "The dial is not tuned, and any figures here rest on too few users to trust.",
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
        lines = [f"Verdict: {self.verdict}", f"Reason: {self.reason}", f"Evidence: {self.evidence} {self.limits}"]
        return "\n".join([table, "", *(textwrap.fill(line, 110, break_on_hyphens=False) for line in lines)])


def half_life_text(hours: float | None) -> str:
    return "none" if hours is None else f"{hours:g} h"


def summarise(run: Run) -> Summary:
    evaluated, versions = run.facts("evaluate", Evaluated), run.facts("register", Registered).versions
    holdout = run.facts("sequences", Sequenced)
    metrics = {
        RATES[holdout.evidence]: RATE_HEADINGS[holdout.evidence],
        LOGGED: "logged hits",
        "ndcg": "NDCG",
        "coverage": "coverage",
        "gini": "Gini",
    }
    rows = [
        [
            name if name == judged.recipe else f"{name} ({judged.recipe})",
            str(versions[name].number) if name in versions else "-",
            f"{judged.strength:g}",
            half_life_text(judged.dial.half_life),
            *(f"{judged.metrics[key]:.4f}" if key in judged.metrics else "-" for key in metrics),
            judged.verdict,
        ]
        for name, judged in evaluated.models.items()
    ]
    return Summary(
        header=["model", "version", "strength", "half-life", *metrics.values(), "verdict"],
        rows=rows,
        verdict=f"{_outcome(evaluated)} {run.facts('promote', Promoted).note}",
        reason=evaluated.reason,
        evidence="None." if evaluated.evidence == "none" else _evidence(run, holdout),
        limits=LIMITS[evaluated.evidence].format(budget=run.config.gate.keep_logged),
    )


def _outcome(evaluated: Evaluated) -> str:
    winner = evaluated.models[evaluated.winner]
    if evaluated.winner == INCUMBENT:
        return "The incumbent stays, brought up to date."
    if winner.recipe == POPULAR:
        return f"{evaluated.winner} wins, with no personalisation."
    if winner.has_own_prior:
        return f"{evaluated.winner} wins, ranking by the click rate that it learned from impressions."
    return f"{evaluated.winner} wins, with {winner.strength:.0%} of popularity taken out of its scores."


def _evidence(run: Run, holdout: Sequenced) -> str:
    days = f"on {run.day}" if holdout.holdout_from == run.day else f"from {holdout.holdout_from} to {run.day}"
    history = " Each click is judged from the clicks before it, with the weights frozen." * holdout.click_by_click
    return (
        f"{SOURCES[holdout.evidence]} {days}, with at least {holdout.effective_users:,.0f} effective users "
        f"in each half.{history}"
    )
