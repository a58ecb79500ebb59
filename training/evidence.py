"""The kinds of evidence, best first, and the hit rate that each is read from. Imports no torch."""

from typing import Literal

Evidence = Literal["random", "impressions", "clicks"]

LOGGED, SNIPS = "logged_hit_rate", "impression_snips"
RATES: dict[str, str] = {
    "random": "random_hit_rate",
    "impressions": "corrected_snips",
    "clicks": "inverse_popularity_hit_rate",
}
TITLES = {
    LOGGED: "logged hit rate",
    "random_hit_rate": "hit rate on randomly shown items",
    "corrected_snips": "impression-weighted hit rate",
    "inverse_popularity_hit_rate": "inverse-popularity hit rate",
}
