"""The guard on the model: pick the day's challenger, and decide between it and the incumbent.

Two floors keep the champion from sinking a little each day. One is the baselines, which are measured beside every
model. The other is the best recent champion, which each version remembers as its `standing`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date

from evenhand.config.policies import Gate
from evenhand.config.settings import INCUMBENT
from evenhand.pipeline.results import Verdict
from evenhand.training.evaluation.intervals import Ratio, paired_interval
from evenhand.training.evaluation.metrics import effective_size
from evenhand.training.evaluation.targets import Hits
from evenhand.training.settings.evidence import LOGGED, RATES, TITLES, TOPS

FEWEST_USERS = 30  # a bootstrap of fewer is far too sure of itself
STANDING_HALF_LIFE = 28  # days. Old losses fade, or chance alone would in time add up to the tolerance


@dataclass(frozen=True)
class Incumbent:
    standing: float = 1.0
    age_days: int = 1
    outdated: str | None = None  # why any sound model of the config is to replace it

    @property
    def standing_now(self) -> float:
        return float(self.standing ** (0.5 ** (self.age_days / STANDING_HALF_LIFE)))


@dataclass(frozen=True)
class Decision:
    challenger: str
    winner: str
    reason: str
    standing: float = 1.0  # the winner's
    has_beaten_incumbent: bool = False

    def verdict_on(self, name: str) -> Verdict:
        if name == INCUMBENT:
            return "kept" if name == self.winner else "replaced"
        if name == self.winner:
            return "accepted"
        return "rejected" if name == self.challenger else "outscored"


@dataclass(frozen=True)
class Comparison:
    hits: Mapping[str, Hits]  # of each model that was measured. The incumbent is not, if it has seen the holdout
    evidence: str
    incumbent: Incumbent | None
    settings: Gate
    baselines: Collection[str] = ()
    priors: Collection[str] = ()  # those of the baselines that know nothing but popularity

    def decide(self) -> Decision:
        """On sufficient evidence, where the burden of proof is on the challenger."""
        within = self._within_budget()
        budget = f"{self.settings.keep_logged:.0%} of the best logged hit rate"
        new = [name for name in self.hits if name != INCUMBENT]
        if not within.intersection(new):
            challenger = max(new, key=lambda name: self.hits[name][LOGGED].value)
            return self._kept(challenger, f"No new model keeps {budget}, which is the incumbent's.")
        ranked = sorted((name for name in new if name in within), key=lambda name: -self._rate(name).value)
        challenger = next((name for name in ranked if self._outdoes_baseline(name, ranked[0])), ranked[0])
        picked = f"{challenger} has the best {TITLES[RATES[self.evidence]]} of the new models"
        picked += f" that keep {budget} and are level with the baselines" if self.evidence == "clicks" else ""
        picked += f", apart from a lead of {ranked[0]} that may be chance" * (challenger != ranked[0])
        if self.incumbent is None:
            return Decision(challenger, challenger, f"{picked}, and there is no champion from an earlier day.")
        if not self._has_enough_users(challenger):
            return self._kept(challenger, f"{picked}, but the test half has too few users to show anything.")
        if lack := self._why_no_yardstick(within):
            if self._clears_floor(challenger, within):
                return Decision(
                    challenger,
                    challenger,
                    f"{picked}, and {lack}.",
                    has_beaten_incumbent=INCUMBENT in self.hits and not self._is_outdated,
                )
            if INCUMBENT not in self.hits:
                return self._kept(challenger, f"{picked}, but it does not clear the floor, and {lack}.")
        return self._against_incumbent(challenger, picked, self.incumbent)

    def decide_on_thin_evidence(self, fresh: str, why: str) -> Decision:
        """The config's first model is served, unless even this little shows it to be broken."""
        if fault := self._plain_fault(fresh):
            reason = f"{why} Even so, {fresh} is clearly worse than {fault}."
            if self.incumbent is None:
                return Decision(fresh, fault, reason)
            if baseline := self._plain_fault(INCUMBENT):
                return Decision(fresh, baseline, f"{reason} The incumbent is clearly worse than {baseline}.")
            return self._kept(fresh, reason)
        return Decision(fresh, fresh, f"{why} The freshly trained model is served, as nothing shows it to be worse.")

    def _against_incumbent(self, challenger: str, picked: str, incumbent: Incumbent) -> Decision:
        new, old, tolerance = self._rate(challenger), self._rate(INCUMBENT), self.settings.tolerance
        is_close_enough, (low, high) = paired_interval(new, old, 1 - tolerance)[0] > 0, paired_interval(new, old)
        reason = (
            f"{picked}. It scores {new.value:.4f} against the incumbent's {old.value:.4f} (95% interval of the "
            f"difference {low:+.4f} to {high:+.4f}), which {'shows' if is_close_enough else 'does not show'} that it "
            f"is at most {tolerance:.0%} worse."
        )
        if not is_close_enough:
            return self._kept(challenger, reason)
        standing = min(1.0, incumbent.standing_now * new.value / old.value) if old.value else 1.0
        if standing < 1 - tolerance:
            sunk = f"But with the losses of earlier days it would be {1 - standing:.1%} below the best recent champion."
            return self._kept(challenger, f"{reason} {sunk}")
        return Decision(challenger, challenger, reason, standing, has_beaten_incumbent=True)

    def _outdoes_baseline(self, name: str, leader: str) -> bool:
        """On clicks: with at least the logged hits of a baseline that leads, and not clearly fewer weighted ones.

        Chance alone would otherwise swap the champion between a model and a baseline from day to day.
        """
        if self.evidence != "clicks" or leader not in self.baselines or name in self.baselines:
            return False
        has_as_many = self.hits[name][LOGGED].value >= self.hits[leader][LOGGED].value
        return has_as_many and paired_interval(self._rate(name), self._rate(leader))[1] >= 0

    def _why_no_yardstick(self, within: set[str]) -> str | None:
        if self.incumbent and self.incumbent.outdated:
            return f"the incumbent is out of date: {self.incumbent.outdated}"
        if INCUMBENT not in self.hits:
            return "every earlier champion has seen part of the holdout, so none can be compared with it"
        return None if INCUMBENT in within else "the incumbent clearly keeps less"

    def _clears_floor(self, name: str, within: set[str]) -> bool:
        """By clearly beating popularity. A baseline passes as the only choice, or over a costly incumbent."""
        if name in self.baselines:
            is_only_choice = all(other in self.baselines for other in self.hits if other != INCUMBENT)
            return is_only_choice or (INCUMBENT in self.hits and INCUMBENT not in within and not self._is_outdated)
        return self._beats_popularity(name)

    def _beats_popularity(self, name: str) -> bool:
        """By the tolerance, since a model that has learned nothing but popularity may be ahead by a hair."""
        rate, margin = self._rate(name), 1 + self.settings.tolerance
        return all(paired_interval(rate, self._rate(other), margin)[0] > 0 for other in self.priors)

    def _plain_fault(self, name: str) -> str | None:
        """The model that the named one is clearly worse than, if there is one."""
        if name not in self.hits or not self._has_enough_users(name):
            return None
        rate, logged = self._rate(name), self.hits[name][LOGGED]
        others = (other for other in self.baselines if other != name)
        for other in sorted(others, key=lambda other: -self.hits[other][LOGGED].value):
            loses_clicks = paired_interval(logged, self.hits[other][LOGGED], self.settings.keep_logged)[1] < 0
            # Losing logged clicks is the price of debiasing, so it is a fault only where nothing is gained for it.
            if paired_interval(rate, self._rate(other))[1] < 0 or (
                loses_clicks and rate.value <= self._rate(other).value
            ):
                return other
        may_be_worse = self._is_outdated and (name in self.baselines or self._beats_popularity(name))
        is_yardstick = INCUMBENT in self.hits and not may_be_worse
        if is_yardstick and paired_interval(rate, self._rate(INCUMBENT), 1 - self.settings.tolerance)[1] < 0:
            return f"the {INCUMBENT}"
        return None

    def _within_budget(self) -> set[str]:
        """On clicks, the models not confidently below a share of the best logged hit rate, nor the best baseline."""
        if self.evidence != "clicks":
            return set(self.hits)
        names = [name for name in self.hits if not (name == INCUMBENT and self._is_outdated)]

        def keeps(name: str, rate: str, others: Collection[str], share: float = 1.0) -> bool:
            own = self.hits[name][rate]
            best = max((self.hits[other][rate] for other in others), key=lambda ratio: ratio.value)
            return own.value >= share * best.value or paired_interval(own, best, share)[1] >= 0

        within = {name for name in names if keeps(name, LOGGED, names, self.settings.keep_logged)}
        if not self.baselines:
            return within
        within = {name for name in within if keeps(name, LOGGED, self.baselines)}
        level_at_top = {
            name for name in within if name in self.baselines or all(keeps(name, top, self.baselines) for top in TOPS)
        }
        # A model may be behind at the top, and yet so far ahead over the whole list that no baseline could stand in.
        return level_at_top if level_at_top - {INCUMBENT} else within

    def _has_enough_users(self, name: str) -> bool:
        rate = self.hits[name].get(RATES[self.evidence])
        return rate is not None and effective_size(rate.possible) >= FEWEST_USERS

    @property
    def _is_outdated(self) -> bool:
        return bool(self.incumbent and self.incumbent.outdated)

    def _rate(self, name: str) -> Ratio:
        return self.hits[name][RATES[self.evidence]]

    def _kept(self, challenger: str, reason: str) -> Decision:
        standing = self.incumbent.standing_now if self.incumbent else 1.0
        return Decision(challenger, INCUMBENT, reason, standing)


def decide_by_setting(model: str, until: date | None) -> Decision:
    reason = f"gate.fixed names {model}{f' until {until}' if until else ''}, so no comparison decides."
    return Decision(model, model, reason)
