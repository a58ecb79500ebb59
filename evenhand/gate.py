"""Pick the day's contender, and decide between it and the incumbent."""

from collections.abc import Mapping
from dataclasses import dataclass

from evenhand.config import INCUMBENT, Gate
from evenhand.facts import Verdict
from evenhand.spark_jobs.settings import MIN_EFFECTIVE_USERS
from evenhand.training.metrics import Hits
from evenhand.training.ratios import paired_interval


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


def decide(judged: Mapping[str, Hits], has_incumbent: bool, settings: Gate) -> Decision:
    """From the judging half's hits of each model. They lack the incumbent if it has seen the holdout."""
    most_logged = max((hits.logged for hits in judged.values()), key=lambda rate: rate.value)
    within = {
        name for name, hits in judged.items() if paired_interval(hits.logged, most_logged, settings.keep_logged)[1] >= 0
    }
    budget = f"{settings.keep_logged:.0%} of the best logged hit rate"
    contenders = [name for name in judged if name != INCUMBENT]
    if not within.intersection(contenders):
        contender = max(contenders, key=lambda name: judged[name].logged.value)
        return Decision(contender, INCUMBENT, f"No new model keeps {budget}, which is the incumbent's.")

    contender = max(
        (name for name in contenders if name in within), key=lambda name: judged[name].inverse_popularity.value
    )
    picked = f"{contender} has the best inverse-popularity hit rate of the new models that keep {budget}"
    if not has_incumbent:
        return Decision(contender, contender, f"{picked}, and there is no champion from an earlier day.")
    if INCUMBENT not in judged:
        return Decision(
            contender,
            INCUMBENT,
            f"{picked}, but every earlier champion has seen part of the holdout, so none can be compared with it.",
        )
    if INCUMBENT not in within:
        return Decision(contender, contender, f"{picked}, and the incumbent clearly keeps less.")

    new, old = judged[contender].inverse_popularity, judged[INCUMBENT].inverse_popularity
    wins = paired_interval(new, old, 1 - settings.tolerance)[0] > 0
    low, high = paired_interval(new, old)
    return Decision(
        contender,
        contender if wins else INCUMBENT,
        f"{picked}. It scores {new.value:.4f} against the incumbent's {old.value:.4f} (95% interval of the "
        f"difference {low:+.4f} to {high:+.4f}), which {'shows' if wins else 'does not show'} that it is at most "
        f"{settings.tolerance:.0%} worse.",
    )


def decide_without_evidence(first_listed: str, has_incumbent: bool, effective_users: float) -> Decision:
    why = (
        f"There is too little evidence to tune or compare models: half of the holdout has {effective_users:.0f} "
        f"effective users with an earlier click, and {MIN_EFFECTIVE_USERS} are needed."
    )
    if has_incumbent:
        return Decision(first_listed, INCUMBENT, why)
    return Decision(
        first_listed, first_listed, f"{why} With no champion from an earlier day, the first recipe listed is taken."
    )
