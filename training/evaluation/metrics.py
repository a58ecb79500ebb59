"""Accuracy of lists against held-out clicks. Imports no torch."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..data.vocabulary import NONE, Indices
from ..settings.evidence import LOGGED
from ..settings.members import CLICK_TOWERS, MEMBERS, share_metric
from .intervals import Ratio, intervals
from .targets import Targets

ITEM_SLICES = ("head", "torso", "tail", "cold")
USER_SLICES = {"short_history": 1, "medium_history": 5, "long_history": 20}  # by the fewest clicks


def accuracy(ranks: Indices, targets: Targets, k: int) -> dict[str, Ratio]:
    hits, events = targets.by_row(ranks > 0), np.bincount(targets.rows)
    discounts = np.concatenate([[0], 1 / np.log2(np.arange(2, k + 2))])
    best = np.zeros(len(events))
    np.maximum.at(best, targets.rows, (ranks > 0) / ranks.clip(1))
    return {
        **targets.hits(ranks),
        "hit_rate": targets.mean(hits > 0),
        "recall": targets.mean(hits / events),
        "ndcg": targets.mean(targets.by_row(discounts[ranks]) / discounts.cumsum()[np.minimum(events, k)]),
        "mrr": targets.mean(best),
    }


def slices(ranks: Indices, targets: Targets, clicks: Indices, history_lengths: Indices) -> dict[str, Ratio]:
    """Hits over events, by the target's clicks [M] in training and by the length [U] of the user's history."""
    clicked = int(np.count_nonzero(clicks))
    place = np.empty(len(clicks), dtype=np.int64)
    place[np.argsort(-clicks, kind="stable")] = np.arange(len(clicks))
    target_place = np.where(targets.items == NONE, clicked, place[targets.items])
    by_item = np.digitize(10 * target_place, [clicked, 4 * clicked, 10 * clicked])
    by_user = np.digitize(history_lengths, list(USER_SLICES.values()))[targets.rows] - 1
    return {
        f"{name}_hit_rate": targets.rate(ranks > 0, kinds == kind)
        for names, kinds in [(ITEM_SLICES, by_item), (USER_SLICES, by_user)]
        for kind, name in enumerate(names)
    }


def member_shares(lists: Indices, reasons: NDArray[np.int8], ranks: Indices, targets: Targets) -> dict[str, float]:
    """The shares of the places in lists [U, k], and of the hits, for which each member of a blend did most."""
    kinds = {"list": reasons[lists != NONE], "hit": reasons[targets.rows[ranks > 0], ranks[ranks > 0] - 1]}
    return {
        share_metric(member, of): np.count_nonzero(own == place) / max(1, len(own))
        for place, member in enumerate(MEMBERS)
        for of, own in kinds.items()
        if member != CLICK_TOWERS or (reasons == place).any()
    }


def reported(ratios: Mapping[str, Ratio], targets: Targets) -> dict[str, float]:
    """Each ratio with its 95% interval, and the sizes of the samples. An empty slice has a size and no rate."""
    found: dict[str, float] = {"users": int(targets.users.max()) + 1, "events": len(targets.items)}
    defined = {name: ratio for name, ratio in ratios.items() if ratio.possible.any()}
    for (name, ratio), (low, high) in zip(defined.items(), intervals(list(defined.values())), strict=True):
        found |= {name: ratio.value, f"{name}_low": low, f"{name}_high": high}
    for name in targets.weights.keys() - {LOGGED}:
        found[f"{name}_effective_events"] = effective_size(targets.weights[name])
        found[f"{name}_effective_users"] = effective_size(ratios[name].possible)
    for name in (*ITEM_SLICES, *USER_SLICES):
        if ratio_of_slice := ratios.get(f"{name}_hit_rate"):
            found[f"{name}_events"] = int(ratio_of_slice.possible.sum())
    return dict(sorted(found.items()))


def effective_size(weights: NDArray[np.float64]) -> float:
    return float(weights.sum() ** 2 / np.square(weights).sum())


def auc_by_user(users: Indices, scores: NDArray[np.float32], clicked: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each user with both, the chance that a click outscores an unclicked item. A tie counts half."""
    keys = users * len(scores) + np.unique(scores, return_inverse=True)[1]
    unclicked = np.sort(keys[~clicked])
    beaten = (np.searchsorted(unclicked, keys) + np.searchsorted(unclicked, keys, side="right")) / 2
    beaten -= np.searchsorted(unclicked, users * len(scores))
    pairs = np.bincount(users, clicked) * np.bincount(users, ~clicked)
    return np.asarray(np.bincount(users, beaten * clicked)[pairs > 0] / pairs[pairs > 0])


def ndcg_among_shown(
    users: Indices, scores: NDArray[np.float32], clicked: NDArray[np.bool_], k: int
) -> NDArray[np.float64]:
    """For each user with a click, in order of user, the NDCG of ranking only their own items. A tie goes against."""
    order = np.lexsort((clicked, -scores, users))
    places = np.arange(len(users)) - np.searchsorted(users, users)
    discounts = (places < k) / np.log2(places + 2)
    ideal = np.bincount(users, discounts * (places < np.bincount(users, clicked)[users]))
    return np.asarray(np.bincount(users, discounts * clicked[order])[ideal > 0] / ideal[ideal > 0])
