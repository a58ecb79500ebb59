"""How much popularity goes back into a score, and the rule that sets it. Imports no torch.

score = s + (1 - strength) · log prior(item), where the prior is a time-decayed click share, or the
item's own term in a model that learned the click rate from impressions.
"""

from collections.abc import Mapping, Sequence

from .evidence import LOGGED
from .ratios import paired_error
from .settings import Dial, RecipeSettings
from .targets import Hits

STRENGTHS = tuple(step / 8 for step in range(9))
UNTUNED_STRENGTH = 0.5
UNTUNED_HALF_LIFE = 24.0


def dials_to_try(
    settings: RecipeSettings, half_lives: Sequence[float | None], prior_half_life: float | None
) -> list[Dial]:
    """A recipe with no strength uses its prior only for users with no history, so there is nothing to tune."""
    if settings.strength is None:
        return [Dial(None, prior_half_life)]
    strengths = STRENGTHS if settings.strength == "auto" else [settings.strength]
    if settings.has_own_prior:
        return [Dial(strength, None) for strength in strengths]
    return [
        Dial(strength, half_life)
        for strength in strengths
        for half_life in ([prior_half_life] if strength == 1 else half_lives)
    ]


def untuned_dial(settings: RecipeSettings) -> Dial:
    strength = UNTUNED_STRENGTH if settings.strength == "auto" else settings.strength
    return Dial(strength, None if settings.has_own_prior else UNTUNED_HALF_LIFE)


def errors_to_debias(settings: RecipeSettings) -> float:
    """The best of many dials is flattered by chance. A learned prior, free of exposure already, needs more proof."""
    return 3.0 if settings.has_own_prior else 2.0


def choose_dial(tried: Mapping[Dial, Hits], rate: str, least_logged: float, errors: float = 1.0) -> Dial:
    """The dial with the best `rate`, among those whose logged hit rate is at least `least_logged`.

    Debiasing must earn its place: the mildest strength within `errors` standard errors of the best is taken.
    """
    allowed = {dial: hits[rate] for dial, hits in tried.items() if hits[LOGGED].value >= least_logged}
    if not allowed:
        return max(tried, key=lambda dial: tried[dial][LOGGED].value)
    best = max(allowed.values(), key=lambda one: one.value)
    as_good = [dial for dial, one in allowed.items() if best.value - one.value <= errors * paired_error(best, one)]
    return min(as_good, key=lambda dial: (dial.strength or 0, -allowed[dial].value))
