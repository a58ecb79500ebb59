"""The day's steps and their order, declared once. `evenhand run` and the Airflow DAG are built from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evenhand.config.settings import INCUMBENT, Config
from evenhand.pipeline.results import (
    Evaluation,
    Ingestion,
    MutualInformation,
    Popularity,
    PreferencePairs,
    Promotion,
    Registration,
    Result,
    RunReport,
    Sequences,
    TrainedModel,
    Validation,
    WinnersCandidates,
)


@dataclass(frozen=True)
class Step:
    result: type[Result]
    job: str  # its class under `evenhand.steps`, which is imported only to run it, since it loads engines
    needs: tuple[type[Result], ...] = ()
    settings: Callable[[Config], Any] = lambda config: None  # the part of the config that shapes its result
    logic: int = 1  # raise it when the same inputs would give another result
    per_model: bool = False
    is_data: bool = False
    is_needed: Callable[[Config], bool] = lambda config: True

    @property
    def name(self) -> str:
        return self.result.step


def _reading_rules(config: Config) -> dict[str, Any]:
    return config.model_dump(
        include={"events", "impressions", "items", "timezone", "window_days", "history_days", "exclude_days"},
        exclude={"events": {"path"}, "impressions": {"path"}, "items": {"path"}},
    )


STEPS = {
    step.result: step
    for step in (
        Step(Ingestion, "ingest:Ingest", (), _reading_rules, is_data=True),
        Step(
            Validation,
            "validate:Validate",
            (Ingestion,),
            lambda config: (config.checks.model_dump(exclude={"lists"}), config.max_clicks_per_user),
            logic=2,
            is_data=True,
        ),
        Step(
            Sequences,
            "sequences:BuildSequences",
            (Validation,),
            lambda config: (
                config.max_clicks_per_user,
                config.evidence_ladder,
                config.judge,
                config.has_impressions,
                config.needs_co_visits,
            ),
            logic=3,
            is_data=True,
        ),
        Step(
            PreferencePairs, "pairs:BuildPairs", (Sequences,), is_data=True, is_needed=lambda config: config.needs_pairs
        ),
        Step(
            Popularity,
            "popularity:CountPopularity",
            (Validation,),
            lambda config: config.max_clicks_per_user,
            logic=2,
            is_data=True,
        ),
        Step(MutualInformation, "mutual_information:CompareFeatures", (Validation,), is_data=True),
        Step(
            TrainedModel,
            "train:Train",
            (Sequences, PreferencePairs, Popularity, MutualInformation),
            logic=4,
            per_model=True,
        ),
        Step(
            Evaluation,
            "evaluate:Evaluate",
            (TrainedModel,),
            lambda config: (
                config.models[0].name,
                config.candidates,
                config.gate.model_dump(exclude={"approval", "fixed"}),
            ),
            logic=4,
        ),
        Step(Registration, "register:Register", (Evaluation,), lambda config: config.name),
        Step(WinnersCandidates, "candidates:MakeCandidates", (Registration,)),
        Step(Promotion, "promote:Promote", (WinnersCandidates,)),
        Step(RunReport, "report:WriteReport", (Promotion,)),
    )
}
BY_NAME = {step.name: step for step in STEPS.values()}  # for what users type, and what manifests are called


@dataclass(frozen=True)
class Task:
    """A step, or one model's part of a step that runs for each."""

    step: Step
    model: str | None = None

    @classmethod
    def named(cls, name: str) -> "Task":
        """The inverse of `str`."""
        step, _, model = name.partition(".")
        return cls(BY_NAME[step], model or None)

    def __str__(self) -> str:
        return f"{self.step.name}.{self.model}" if self.model else self.step.name

    def needs(self, config: Config) -> list["Task"]:
        # Adding a recipe that needs pairs must not make the other models' weights out of date.
        is_spared = self.model not in (None, INCUMBENT) and not config.model(str(self.model)).needs_pairs
        steps = [STEPS[kind] for kind in self.step.needs if not (is_spared and kind is PreferencePairs)]
        return [task for step in steps for task in tasks_of(step, config)]

    def upstream(self, config: Config) -> list["Task"]:
        """All that it needs, directly or through others."""
        return list(dict.fromkeys(task for need in self.needs(config) for task in (*need.upstream(config), need)))

    def settings(self, config: Config) -> Any:
        own = config.model(self.model) if self.model and self.model != INCUMBENT else None
        shortlists = [config.candidates.exclude_seen] if own and own.blend else []  # which its combiner learns from
        return self.step.settings(config), own, own and sorted(own.written), *shortlists


def tasks_of(step: Step, config: Config) -> list[Task]:
    if not step.is_needed(config):
        return []
    if not step.per_model:
        return [Task(step)]
    return [Task(step, name) for name in (INCUMBENT, *(model.name for model in config.models))]


def all_tasks(config: Config) -> list[Task]:
    """In an order in which they can run."""
    return [task for step in STEPS.values() for task in tasks_of(step, config)]
