"""Score the lists that were published, write the report, and attach it to the MLflow runs of the day's versions."""

from dataclasses import dataclass

from evenhand.pipeline.job import Job
from evenhand.pipeline.published import score_published
from evenhand.pipeline.results import Ingestion, MutualInformation, Registration, RunReport
from evenhand.registry.champions import holding_alias
from evenhand.reports.page import render
from evenhand.training.data.item_tables import read_mutual_information


@dataclass
class WriteReport(Job):
    snapshot: Ingestion
    mutual_information: MutualInformation
    registration: Registration

    def execute(self) -> RunReport:
        page, (number, _) = self.path(RunReport.html), self.registration.version_of()
        published = score_published(self.run.home, self.run.day, self.snapshot.days[self.run.day])
        self.folder.mkdir(parents=True)
        page.write_text(render(self.run, read_mutual_information(self.mutual_information.pairs), published), "utf-8")
        # Through the alias, whose stored reading any write to MLflow would outdate.
        with holding_alias(self.config.name, self.run.home) as alias:
            registry = alias.registry
            for registered in self.registration.versions.values():
                registry.attach(registered.number, page)
            if published:
                registry.log_metrics(number, {f"published_{name}": value for name, value in published})
            return RunReport(page=registry.page_of(number), published=published)
