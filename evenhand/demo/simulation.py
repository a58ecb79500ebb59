"""A small shop whose recommender keeps showing what was clicked before, and what it is paid to show."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

import numpy as np

CATEGORIES, BRANDS_PER_CATEGORY, SLATE = 20, 3, 20


@dataclass(frozen=True)
class Shop:
    clicks: str  # CSV: user_id, item_id, clicked_at
    items: str  # CSV: item_id, category, brand, price


def simulate(first_day: date, days: int = 8, users: int = 3000, items: int = 1000, seed: int = 0) -> Shop:
    rng = np.random.default_rng(seed)
    category = rng.integers(CATEGORIES, size=items)
    brand = category * BRANDS_PER_CATEGORY + rng.integers(BRANDS_PER_CATEGORY, size=items)
    price = np.exp(2 + 0.1 * category + 0.4 * rng.normal(size=items))

    # Each user has two favourite brands, and likes the rest of their categories a little less.
    favourites = rng.integers(CATEGORIES * BRANDS_PER_CATEGORY, size=(users, 2, 1))
    liking = ((favourites // BRANDS_PER_CATEGORY == category) * 0.7 + (favourites == brand) * 0.3).max(axis=1)
    click_chance = 1 / (1 + np.exp(3.5 - 4.5 * liking - 0.4 * rng.normal(size=items)))
    promotion = 1.2 * rng.normal(size=items)

    clicked = np.zeros((users, items), dtype=bool)
    rows = ["user_id,item_id,clicked_at"]
    for day in range(days):
        midnight = datetime.combine(first_day + timedelta(days=day), time(), UTC)
        push = promotion + 0.6 * np.log1p(clicked.sum(axis=0))
        for user in np.flatnonzero(rng.random(users) < 0.45):
            appeal = np.where(clicked[user], -np.inf, push + 1.5 * liking[user] + rng.gumbel(size=items))
            slate = np.argsort(-appeal)[:SLATE]
            arrival = int(rng.integers(86_400 - 30 * SLATE))
            for place in np.flatnonzero(rng.random(SLATE) < click_chance[user, slate]):
                clicked[user, slate[place]] = True
                instant = midnight + timedelta(seconds=arrival + 30 * int(place))
                rows.append(f"u{user:04d},i{slate[place]:04d},{instant:%Y-%m-%dT%H:%M:%SZ}")
    catalogue = [f"i{item:04d},c{category[item]},b{brand[item]},{price[item]:.2f}" for item in range(items)]
    return Shop("\n".join([*rows, ""]), "\n".join(["item_id,category,brand,price", *catalogue, ""]))
