"""Which popularity corrections to try, and the rule that picks one. Imports no torch."""

from collections.abc import Mapping, Sequence

from ..settings.correction import Correction
from ..settings.evidence import LOGGED, TOPS
from ..settings.recipe import RecipeSettings
from .intervals import Ratio, paired_error
from .targets import Hits

STRENGTHS = tuple(step / 8 for step in range(9))
UNTUNED_STRENGTH = 0.5
UNTUNED_HALF_LIFE = 24.0
ERRORS = 2.0  # the standard errors by which a difference is taken as shown
LESSER_ERRORS = 1.0  # where two would leave a small log no room to debias


def corrections_to_try(
    settings: RecipeSettings, half_lives: Sequence[float | None], prior_half_life: float | None
) -> list[Correction]:
    """A recipe with no strength uses its prior only for users with no history, so there is nothing to tune."""
    if settings.strength is None:
        return [Correction(None, prior_half_life)]
    strengths = STRENGTHS if settings.strength == "auto" else [settings.strength]
    if settings.blend:  # its combiner has weighed the half-lives
        return [Correction(strength, prior_half_life) for strength in strengths]
    if settings.has_own_prior:
        return [Correction(strength, None) for strength in strengths]
    return [
        Correction(strength, half_life)
        for strength in strengths
        for half_life in ([prior_half_life] if strength == 1 else half_lives)
    ]


def untuned_correction(settings: RecipeSettings) -> Correction:
    """Without evidence a blend has no lead to spend. It stays at its most accurate, or with the click rate alone."""
    untuned = float(settings.has_own_prior) if settings.blend else UNTUNED_STRENGTH
    strength = untuned if settings.strength == "auto" else settings.strength
    return Correction(strength, UNTUNED_HALF_LIFE if settings.has_half_life else None)


def errors_to_debias(settings: RecipeSettings) -> float:
    """The standard errors by which a stronger correction must win. Towers trained on impressions need more.

    A blend needs fewer: it tries a sixth as many settings, so chance flatters its best one less.
    """
    return LESSER_ERRORS if settings.blend else ERRORS + settings.has_own_prior


def choose_correction(
    tried: Mapping[Correction, Hits], rate: str, least_logged: float, errors: float = 1.0, baselines: Hits | None = None
) -> Correction:
    """The correction with the best `rate`, among those that keep enough logged hits, or else the one with the most.

    Enough is `least_logged`, and shown to be no less than the `baselines`' best, in the whole list and at its top.
    Debiasing must earn its place: a milder strength within `errors` standard errors of the best is preferred, as
    long as its `rate` is ahead of the baselines' too.
    """
    floors = baselines or {}
    margins = {
        name: margin for name, margin in (dict.fromkeys(TOPS, LESSER_ERRORS) | {LOGGED: ERRORS}).items() if floors
    }
    allowed = {
        correction: hits[rate]
        for correction, hits in tried.items()
        if hits[LOGGED].value >= least_logged
        and all(_is_no_worse(hits[name], floors[name], margin) for name, margin in margins.items())
    }
    if not allowed:
        return max(tried, key=lambda correction: tried[correction][LOGGED].value)
    best = max(allowed.values(), key=lambda ratio: ratio.value)
    as_good = [
        correction
        for correction, ratio in allowed.items()
        if best.value - ratio.value <= errors * paired_error(best, ratio)
        and (ratio is best or not floors or _is_no_worse(ratio, floors[rate], LESSER_ERRORS))
    ]
    return min(as_good, key=lambda correction: (correction.strength or 0, -allowed[correction].value))


def choose_towards_click_rate(rates: Mapping[Correction, Ratio], rival: Ratio | None) -> Correction:
    """For a blend whose strongest correction is the click rate that it has learned from impressions.

    Weights for each item cannot undo exposure that was aimed at the user, so they flatter whatever has learned from
    clicks, and the best-looking mixture is too mild. The strongest is taken that is still shown to be no worse than
    the `rival`, or else the best. Random traffic flatters nothing: without a rival, it is the strongest that is about
    as good as the best.
    """
    best = max(rates, key=lambda correction: rates[correction].value)
    if rival is None:
        good = [
            c for c, rate in rates.items() if rates[best].value - rate.value <= ERRORS * paired_error(rates[best], rate)
        ]
    else:
        good = [correction for correction, rate in rates.items() if _is_no_worse(rate, rival)]
    return max([best, *good], key=lambda correction: correction.strength or 0)


def _is_no_worse(rate: Ratio, other: Ratio, errors: float = ERRORS) -> bool:
    return rate.value - other.value >= errors * paired_error(rate, other)
