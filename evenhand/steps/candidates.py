"""Make the winner's candidates, so that they are there before the alias moves."""

from dataclasses import dataclass

from evenhand.config.device import device_for
from evenhand.pipeline.job import Job
from evenhand.pipeline.results import Registration, WinnersCandidates
from evenhand.registry.candidates import candidates_of
from evenhand.registry.client import open_registry


@dataclass
class MakeCandidates(Job):
    registration: Registration

    def execute(self) -> WinnersCandidates:
        device_for(self.config.execution.training, "candidates")  # fails without a GPU that was asked for
        with open_registry(self.config.name, self.run.home) as registry:
            candidates_of(registry, *self.registration.version_of())
        return WinnersCandidates()
