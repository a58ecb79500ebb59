"""The mutual information of each pair of the catalogue's features."""

import shutil
from dataclasses import dataclass

from evenhand.pipeline.graph import STEPS
from evenhand.pipeline.job import Job
from evenhand.pipeline.results import Ingestion, MutualInformation
from evenhand.pipeline.run import Run
from evenhand.pipeline.tables import write_mutual_information
from evenhand.spark_jobs.session import session
from evenhand.storage.fingerprints import fingerprint


@dataclass
class CompareFeatures(Job):
    snapshot: Ingestion

    def execute(self) -> MutualInformation:
        """It depends on the catalogue alone, so another day's run may have it already."""
        home, catalogue = self.run.home, self.snapshot.catalogue
        source = fingerprint(STEPS[MutualInformation].logic, catalogue and catalogue.digest)
        others = (Run(self.config, day).find(MutualInformation) for day in reversed(home.run_days()))
        if same := next((other for other in others if other and other.source == source), None):
            shutil.copytree(same.folder, self.folder)
        else:
            items, fields = (home.path(catalogue.folder), catalogue.fields) if catalogue else (None, [])
            spark = session(self.config.execution.spark)
            write_mutual_information(spark, items, fields, self.path(MutualInformation.pairs))
        return MutualInformation(source=source)
