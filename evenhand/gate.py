"""Pick the day's contender, and decide between it and the incumbent."""

from collections.abc import Mapping
from dataclasses import dataclass

from evenhand.config import INCUMBENT
from evenhand.facts import Sequenced, Verdict
from evenhand.policies import Fixed, Gate
from evenhand.spark_jobs.settings import MIN_EFFECTIVE_USERS
from evenhand.training.evidence import LOGGED, RATES, TITLES
from evenhand.training.metrics import effective_size
from evenhand.training.ratios import paired_interval
from evenhand.training.targets import Hits

FEWEST_USERS = 30  # a bootstrap of fewer is far too sure of itself


@dataclass(frozen=True)
class Decision:
    contender: str
    winner: str
    reason: str

    def verdict_on(self, name: str) -> Verdict:
        if name == INCUMBENT:
            return "kept" if name == self.winner else "replaced"
        if name == self.contender:
            return "accepted" if name == self.winner else "rejected"
        return "outscored"


def _within_budget(judged: Mapping[str, Hits], share: float) -> set[str]:
    """The models that are not confidently below a share of the best logged hit rate."""
    most = max((hits[LOGGED] for hits in judged.values()), key=lambda rate: rate.value)
    return {name for name, hits in judged.items() if paired_interval(hits[LOGGED], most, share)[1] >= 0}


def decide(judged: Mapping[str, Hits], evidence: str, has_incumbent: bool, settings: Gate) -> Decision:
    """From the judging half's hits of each model. They lack the incumbent if it has seen the holdout."""
    rate, contenders = RATES[evidence], [name for name in judged if name != INCUMBENT]
    within = _within_budget(judged, settings.keep_logged) if evidence == "clicks" else set(judged)
    budget = f"{settings.keep_logged:.0%} of the best logged hit rate"
    if not within.intersection(contenders):
        contender = max(contenders, key=lambda name: judged[name][LOGGED].value)
        return Decision(contender, INCUMBENT, f"No new model keeps {budget}, which is the incumbent's.")

    contender = max((name for name in contenders if name in within), key=lambda name: judged[name][rate].value)
    picked = f"{contender} has the best {TITLES[rate]} of the new models"
    picked += f" that keep {budget}" if evidence == "clicks" else ""
    if not has_incumbent:
        return Decision(contender, contender, f"{picked}, and there is no champion from an earlier day.")
    if INCUMBENT not in judged:
        return Decision(
            contender,
            INCUMBENT,
            f"{picked}, but every earlier champion has seen part of the holdout, so none can be compared with it.",
        )
    new, old = judged[contender][rate], judged[INCUMBENT][rate]
    if effective_size(new.possible) < FEWEST_USERS:
        return Decision(contender, INCUMBENT, f"{picked}, but too few users have judged it to show anything.")
    if INCUMBENT not in within:
        return Decision(contender, contender, f"{picked}, and the incumbent clearly keeps less.")

    wins = paired_interval(new, old, 1 - settings.tolerance)[0] > 0
    low, high = paired_interval(new, old)
    return Decision(
        contender,
        contender if wins else INCUMBENT,
        f"{picked}. It scores {new.value:.4f} against the incumbent's {old.value:.4f} (95% interval of the "
        f"difference {low:+.4f} to {high:+.4f}), which {'shows' if wins else 'does not show'} that it is at most "
        f"{settings.tolerance:.0%} worse.",
    )


def decide_without_evidence(first_listed: str, has_incumbent: bool, holdout: Sequenced) -> Decision:
    why = (
        f"There is too little evidence to tune or compare models: on `{holdout.evidence}`, half of the holdout has "
        f"{holdout.effective_users:.0f} effective users with an earlier click, and {MIN_EFFECTIVE_USERS} are needed."
    )
    if has_incumbent:
        return Decision(first_listed, INCUMBENT, why)
    return Decision(
        first_listed, first_listed, f"{why} With no champion from an earlier day, the first recipe listed is taken."
    )


def decide_by_setting(fixed: Fixed) -> Decision:
    until = f" until {fixed.until}" if fixed.until else ""
    return Decision(fixed.model, fixed.model, f"gate.fixed names {fixed.model}{until}, so no comparison decides.")
