"""A finished run in a few lines, for the terminal and the report alike."""

import textwrap
from dataclasses import dataclass

from tabulate import tabulate

from evenhand.config import INCUMBENT
from evenhand.facts import Evaluated, Promoted, Registered, Sequenced
from evenhand.run import Run

METRICS = {
    "logged_hit_rate": "logged hits",
    "inverse_popularity_hit_rate": "inv-pop hits",
    "ndcg": "NDCG",
    "coverage": "coverage",
    "gini": "Gini",
}


@dataclass(frozen=True)
class Summary:
    header: list[str]
    rows: list[list[str]]
    verdict: str
    reason: str
    evidence: str

    def __str__(self) -> str:
        table = tabulate(self.rows, self.header, disable_numparse=True)
        lines = [f"Verdict: {self.verdict}", f"Reason: {self.reason}", f"Evidence: {self.evidence}"]
        return "\n".join([table, "", *(textwrap.fill(line, 110, break_on_hyphens=False) for line in lines)])


def half_life_text(hours: float | None) -> str:
    return "none" if hours is None else f"{hours:g} h"


def summarise(run: Run) -> Summary:
    evaluated, versions = run.facts("evaluate", Evaluated), run.facts("register", Registered).versions
    rows = [
        [
            name if name == judged.recipe else f"{name} ({judged.recipe})",
            str(versions[name].number) if name in versions else "-",
            f"{judged.strength:g}",
            half_life_text(judged.dial.half_life),
            *(f"{judged.metrics[key]:.4f}" if key in judged.metrics else "-" for key in METRICS),
            judged.verdict,
        ]
        for name, judged in evaluated.models.items()
    ]
    outcome = (
        "The incumbent stays, brought up to date." if evaluated.winner == INCUMBENT else f"{evaluated.winner} wins."
    )
    return Summary(
        header=["model", "version", "strength", "half-life", *METRICS.values(), "verdict"],
        rows=rows,
        verdict=f"{outcome} {run.facts('promote', Promoted).note}",
        reason=evaluated.reason,
        evidence=_evidence(run, evaluated),
    )


def _evidence(run: Run, evaluated: Evaluated) -> str:
    if evaluated.evidence == "none":
        return "None. The dial is not tuned, and any figures above rest on too few users to trust."
    holdout = run.facts("sequences", Sequenced)
    days = str(run.day) if holdout.holdout_from == run.day else f"{holdout.holdout_from} to {run.day}"
    return (
        f"The clicks of {days}, with at least {holdout.effective_users:,.0f} effective users in each half. Clicks "
        "alone cannot tell earned popularity from exposure, so keeping "
        f"{run.config.gate.keep_logged:.0%} of the logged hit rate is a budget (gate.keep_logged), not an estimate."
    )
