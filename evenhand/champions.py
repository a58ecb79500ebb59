"""Who holds the `champion` alias, who held it before, and the one way in which a run moves it."""

from datetime import date

from evenhand.config import Config
from evenhand.facts import Promoted, Version
from evenhand.registry import Registry, open_registry
from evenhand.store import Manifest, locked


class _Promotions(Manifest):
    """MLflow keeps no history of an alias."""

    champions: list[Version] = []  # oldest first


def _history(config: Config, registry: Registry) -> list[Version]:
    """Every champion. The present one is not yet on record if a person moved the alias, or a run was killed."""
    champions = (_Promotions.read(config.storage.promotions) or _Promotions()).champions
    present = registry.champion()
    return _ending_with(champions, present[1]) if present else champions


def _ending_with(champions: list[Version], version: Version) -> list[Version]:
    return champions if champions and champions[-1].fingerprint == version.fingerprint else [*champions, version]


def choose_incumbent(config: Config, day: date, holdout_from: date) -> Version | None:
    """The last champion that has seen none of the holdout, or else the last from an earlier day."""
    with open_registry(config) as registry:
        earlier = [version for version in _history(config, registry) if version.day < day]
    unseen = [version for version in earlier if version.day < holdout_from]
    return next(reversed(unseen or earlier), None)


def promote(config: Config, number: int, version: Version) -> Promoted:
    """Move the alias, unless a later day has been promoted: a backfill leaves production alone."""
    home = config.storage
    with locked(home, "champion"), open_registry(config) as registry:
        history = _history(config, registry)
        newest = max((champion.day for champion in history), default=version.day)
        if newest > version.day:
            note = f"Version {number} is not promoted, because a later day ({newest}) already has been."
            return Promoted(version=number, is_promoted=False, note=note)
        # First, so that a kill after the alias has moved cannot lose the champion that it was taken from.
        _Promotions(champions=history).write(home.promotions)
        registry.make_champion(number)
        _Promotions(champions=_ending_with(history, version)).write(home.promotions)
    return Promoted(version=number, is_promoted=True, note=f"Version {number} was promoted to champion.")
