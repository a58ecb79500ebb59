"""The kinds of evidence, best first, and the hit rate that each is read from. Imports no torch."""

from typing import Literal

Evidence = Literal["random", "impressions", "clicks"]

# A held-out click weighs 1 / its item's clicks or impressions, but never more than 1 / these.
WEIGHT_FLOORS = {"clicks": 3, "impressions": 10}

LOGGED = "logged_hit_rate"
# The same for a list's first places, which are all that most pages show. Baselines are often strongest there.
TOPS = {"top_10_hit_rate": 10, "top_20_hit_rate": 20}
WEIGHTED: dict[str, str] = {
    "random": "random_hit_rate",
    "impressions": "impression_snips",
    "clicks": "inverse_popularity_hit_rate",
}
# What decides: the same, corrected where its weights are clipped.
RATES = WEIGHTED | {"impressions": "corrected_snips", "clicks": "corrected_inverse_popularity"}
TITLES = {
    LOGGED: "logged hit rate",
    RATES["random"]: "hit rate on randomly shown items",
    RATES["impressions"]: "corrected impression-weighted hit rate",
    RATES["clicks"]: "corrected inverse-popularity hit rate",
}
