"""How much popularity goes back into a score, and the rule that sets it. Imports no torch.

score = s + (1 - strength) · log prior(item), where the prior is a time-decayed click share.
"""

from collections.abc import Mapping, Sequence

from .metrics import Hits
from .ratios import paired_error
from .settings import Dial, RecipeSettings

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
    return [
        Dial(strength, half_life)
        for strength in strengths
        for half_life in ([prior_half_life] if strength == 1 else half_lives)
    ]


def untuned_dial(settings: RecipeSettings) -> Dial:
    return Dial(UNTUNED_STRENGTH if settings.strength == "auto" else settings.strength, UNTUNED_HALF_LIFE)


def choose_dial(tried: Mapping[Dial, Hits], least_logged: float) -> Dial:
    """The best inverse-popularity hit rate among the dials that keep `least_logged` as their logged one.

    Debiasing must earn its place: the mildest strength within one standard error of the best is taken.
    """
    allowed = {dial: hits.inverse_popularity for dial, hits in tried.items() if hits.logged.value >= least_logged}
    if not allowed:
        return max(tried, key=lambda dial: tried[dial].logged.value)
    best = max(allowed.values(), key=lambda rate: rate.value)
    as_good = [dial for dial, rate in allowed.items() if best.value - rate.value <= paired_error(best, rate)]
    return min(as_good, key=lambda dial: (dial.strength or 0, -allowed[dial].value))
