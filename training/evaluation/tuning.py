"""Which popularity corrections to try, and the rule that picks one. Imports no torch."""

from collections.abc import Mapping, Sequence

from ..settings.correction import Correction
from ..settings.evidence import LOGGED
from ..settings.recipe import RecipeSettings
from .intervals import paired_error
from .targets import Hits

STRENGTHS = tuple(step / 8 for step in range(9))
UNTUNED_STRENGTH = 0.5
UNTUNED_HALF_LIFE = 24.0


def corrections_to_try(
    settings: RecipeSettings, half_lives: Sequence[float | None], prior_half_life: float | None
) -> list[Correction]:
    """A recipe with no strength uses its prior only for users with no history, so there is nothing to tune."""
    if settings.strength is None:
        return [Correction(None, prior_half_life)]
    strengths = STRENGTHS if settings.strength == "auto" else [settings.strength]
    if settings.has_own_prior:
        return [Correction(strength, None) for strength in strengths]
    return [
        Correction(strength, half_life)
        for strength in strengths
        for half_life in ([prior_half_life] if strength == 1 else half_lives)
    ]


def untuned_correction(settings: RecipeSettings) -> Correction:
    strength = UNTUNED_STRENGTH if settings.strength == "auto" else settings.strength
    return Correction(strength, None if settings.has_own_prior else UNTUNED_HALF_LIFE)


def errors_to_debias(settings: RecipeSettings) -> float:
    """The standard errors by which a stronger correction must win. A model trained on impressions needs more."""
    return 3.0 if settings.has_own_prior else 2.0


def choose_correction(
    tried: Mapping[Correction, Hits], rate: str, least_logged: float, errors: float = 1.0
) -> Correction:
    """The correction with the best `rate`, among those whose logged hit rate is at least `least_logged`.

    Debiasing must earn its place: the mildest strength within `errors` standard errors of the best is taken.
    """
    allowed = {correction: hits[rate] for correction, hits in tried.items() if hits[LOGGED].value >= least_logged}
    if not allowed:
        return max(tried, key=lambda correction: tried[correction][LOGGED].value)
    best = max(allowed.values(), key=lambda ratio: ratio.value)
    as_good = [
        correction
        for correction, ratio in allowed.items()
        if best.value - ratio.value <= errors * paired_error(best, ratio)
    ]
    return min(as_good, key=lambda correction: (correction.strength or 0, -allowed[correction].value))
