"""Pick the day's challenger, and decide between it and the incumbent."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from evenhand.config.policies import Gate
from evenhand.config.settings import INCUMBENT
from evenhand.pipeline.results import Sequences, Verdict
from evenhand.spark_jobs.settings import MIN_EFFECTIVE_USERS
from evenhand.training.evaluation.intervals import paired_interval
from evenhand.training.evaluation.metrics import effective_size
from evenhand.training.evaluation.targets import Hits
from evenhand.training.settings.evidence import LOGGED, RATES, TITLES

FEWEST_USERS = 30  # a bootstrap of fewer is far too sure of itself


@dataclass(frozen=True)
class Decision:
    challenger: str
    winner: str
    reason: str

    def verdict_on(self, name: str) -> Verdict:
        if name == INCUMBENT:
            return "kept" if name == self.winner else "replaced"
        if name == self.challenger:
            return "accepted" if name == self.winner else "rejected"
        return "outscored"


def _within_budget(hits_of: Mapping[str, Hits], share: float) -> set[str]:
    """The models that are not confidently below a share of the best logged hit rate."""
    most = max((hits[LOGGED] for hits in hits_of.values()), key=lambda rate: rate.value)
    return {name for name, hits in hits_of.items() if paired_interval(hits[LOGGED], most, share)[1] >= 0}


def decide(hits_of: Mapping[str, Hits], evidence: str, has_incumbent: bool, settings: Gate) -> Decision:
    """From the test half's hits of each model. They lack the incumbent if it has seen the holdout."""
    rate, challengers = RATES[evidence], [name for name in hits_of if name != INCUMBENT]
    within = _within_budget(hits_of, settings.keep_logged) if evidence == "clicks" else set(hits_of)
    budget = f"{settings.keep_logged:.0%} of the best logged hit rate"
    if not within.intersection(challengers):
        challenger = max(challengers, key=lambda name: hits_of[name][LOGGED].value)
        return Decision(challenger, INCUMBENT, f"No new model keeps {budget}, which is the incumbent's.")

    challenger = max((name for name in challengers if name in within), key=lambda name: hits_of[name][rate].value)
    picked = f"{challenger} has the best {TITLES[rate]} of the new models"
    picked += f" that keep {budget}" if evidence == "clicks" else ""
    if not has_incumbent:
        return Decision(challenger, challenger, f"{picked}, and there is no champion from an earlier day.")
    if INCUMBENT not in hits_of:
        return Decision(
            challenger,
            INCUMBENT,
            f"{picked}, but every earlier champion has seen part of the holdout, so none can be compared with it.",
        )
    new, old = hits_of[challenger][rate], hits_of[INCUMBENT][rate]
    if effective_size(new.possible) < FEWEST_USERS:
        return Decision(challenger, INCUMBENT, f"{picked}, but the test half has too few users to show anything.")
    if INCUMBENT not in within:
        return Decision(challenger, challenger, f"{picked}, and the incumbent clearly keeps less.")

    wins = paired_interval(new, old, 1 - settings.tolerance)[0] > 0
    low, high = paired_interval(new, old)
    return Decision(
        challenger,
        challenger if wins else INCUMBENT,
        f"{picked}. It scores {new.value:.4f} against the incumbent's {old.value:.4f} (95% interval of the "
        f"difference {low:+.4f} to {high:+.4f}), which {'shows' if wins else 'does not show'} that it is at most "
        f"{settings.tolerance:.0%} worse.",
    )


def decide_without_evidence(first_listed: str, has_incumbent: bool, holdout: Sequences) -> Decision:
    why = (
        f"There is too little evidence to tune or compare models. The smaller half of the holdout has "
        f"{holdout.effective_users:.0f} effective users with an earlier click, and {MIN_EFFECTIVE_USERS} are needed."
    )
    if has_incumbent:
        return Decision(first_listed, INCUMBENT, why)
    return Decision(first_listed, first_listed, f"{why} There is no champion from an earlier day to keep.")


def decide_by_setting(model: str, until: date | None) -> Decision:
    return Decision(
        model, model, f"gate.fixed names {model}{f' until {until}' if until else ''}, so no comparison decides."
    )
