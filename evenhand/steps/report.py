"""Write the run's report, and attach it to the MLflow run of each version that the day registered."""

from dataclasses import dataclass

from evenhand.pipeline.job import Job
from evenhand.pipeline.results import MutualInformation, Registration, RunReport
from evenhand.registry.client import open_registry
from evenhand.reports.page import render
from evenhand.training.data.item_tables import read_mutual_information


@dataclass
class WriteReport(Job):
    mutual_information: MutualInformation
    registration: Registration

    def execute(self) -> RunReport:
        page = self.path(RunReport.html)
        self.folder.mkdir(parents=True)
        page.write_text(render(self.run, read_mutual_information(self.mutual_information.pairs)), "utf-8")
        with open_registry(self.config.name, self.run.home) as registry:
            for registered in self.registration.versions.values():
                registry.attach(registered.number, page)
            return RunReport(page=registry.page_of(self.registration.version_of()[0]))
