"""Where the user's files are, and how their columns are read."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from evenhand.spark_jobs.settings import EventColumns, ItemColumns, Layout, Section


class Events(EventColumns):
    path: str = Field(min_length=1)


class Impressions(EventColumns):
    """What was shown, clicked or not, in files of its own. `user`, `item` and `time` default to those of `events`."""

    path: str = Field(min_length=1)
    outcome: None = None


class Items(ItemColumns):
    path: str = Field(min_length=1)


@dataclass(frozen=True)
class Log:
    """All that a reader of the files needs from a config."""

    events: Events
    impressions: Impressions | None
    items: Items | None
    timezone: str
    config_file: Path
    home_folder: Path  # may lie among the log's files, and is never read as part of them

    @property
    def tables(self) -> dict[Section, Events | Impressions]:
        return {"events": self.events, "impressions": self.impressions} if self.impressions else {"events": self.events}

    @property
    def has_impressions(self) -> bool:
        return has_impressions(self.events, self.impressions)

    def layout(self, section: Section) -> Layout:
        return Layout.of(section, self.tables[section], self.events)

    def resolve(self, path: str) -> Path:
        return beside(self.config_file, path)


def has_impressions(events: Events, impressions: Impressions | None) -> bool:
    """Whether unclicked rows are items that were shown. Low ratings are not."""
    return bool(impressions or (events.outcome and events.outcome.positive))


def beside(config_file: Path, path: str) -> Path:
    """Relative paths start at the config file."""
    return config_file.parent / Path(path).expanduser()
