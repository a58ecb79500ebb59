"""The mutual information of each pair of the catalogue's features."""

import shutil

from evenhand.facts import Compared
from evenhand.graph import STEPS
from evenhand.run import Run
from evenhand.steps import Job, Output
from evenhand.store import fingerprint
from evenhand.tables import write_mutual_information

NAME = "mutual-information"


def execute(job: Job) -> Output:
    """It depends on the catalogue alone, so another day's run may have it already."""
    config, catalogue = job.run.config, job.run.pin.catalogue
    facts = Compared(source=fingerprint(STEPS[NAME].logic, catalogue and catalogue.digest))
    others = (Run(config, day) for day in reversed(config.storage.run_days()))
    if same := next((run for run in others if run.stored(NAME) and run.facts(NAME, Compared) == facts), None):
        shutil.copytree(same.folder(NAME), job.folder)
    else:
        write_mutual_information(config, catalogue, job.folder / "pairs")
    return Output(facts)
