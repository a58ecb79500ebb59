"""Take in the log's files, and fix the snapshot of the window's days and the catalogue that the run reads."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from evenhand.ingest.catalogues import catalogue_rules, ingest_catalogue
from evenhand.ingest.intake import ingest_files
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.snapshot import Snapshot, StoredCatalogue, Window
from evenhand.pipeline.job import Job
from evenhand.pipeline.results import Ingestion, Promotion
from evenhand.storage.fingerprints import fingerprint


@dataclass
class Ingest(Job):
    @cached_property
    def external(self) -> Snapshot:
        config, day, ledger = self.config, self.run.day, ingest_files(self.config)
        first, earliest = (day - timedelta(days - 1) for days in (config.window_days, config.days_read))
        excluded = [other for other in config.exclude_days if earliest <= other <= day]
        window = Window(first=first, last=day, excluded=excluded, history_from=earliest)
        return Snapshot(
            window=window,
            timezone=config.timezone,
            days=window.of(ledger),
            earlier=window.earlier(ledger),
            unreadable_share=ledger.unreadable_on(day).share,
            catalogue=self._catalogue(ledger),
        )

    def _catalogue(self, ledger: Ledger) -> StoredCatalogue | None:
        """A catalogue is edited all the time, so a finished run keeps its own until its events change."""
        log = self.config.log
        if log.items is None:
            return None
        if self.run.whole(Promotion) and not (snapshot := self.run.result(Ingestion)).is_behind(ledger):
            own = snapshot.catalogue
            if own and own.rules == catalogue_rules(log, log.items):
                return own
        return ingest_catalogue(log, log.items, self.run.home, self.config.execution.spark)

    def execute(self) -> Ingestion:
        return Ingestion(**dict(self.external))

    def identity(self) -> str:
        return fingerprint(self.external.content(), self.external.unreadable_share)
