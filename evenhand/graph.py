"""The day's steps and their order, declared once. `evenhand run` and the Airflow DAG are built from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evenhand.config import INCUMBENT, Config


@dataclass(frozen=True)
class Step:
    """The code is in the module of the same name under `evenhand.steps`."""

    name: str
    needs: tuple[str, ...]
    settings: Callable[[Config], Any] = lambda config: None  # the part of the config that shapes its result
    logic: int = 1  # raise it when the same inputs would give another result
    per_model: bool = False
    is_data: bool = False
    is_needed: Callable[[Config], bool] = lambda config: True


STEPS = {
    step.name: step
    for step in (
        Step(
            "ingest",
            (),
            lambda config: config.model_dump(
                include={"events", "impressions", "items", "timezone", "window_days", "history_days", "exclude_days"},
                exclude={"events": {"path"}, "impressions": {"path"}, "items": {"path"}},
            ),
            is_data=True,
        ),
        Step("validate", ("ingest",), lambda config: (config.checks, config.max_clicks_per_user), is_data=True),
        Step(
            "sequences",
            ("validate",),
            lambda config: (
                config.max_clicks_per_user,
                config.evidence_ladder,
                config.judge,
                config.has_impressions,
            ),
            is_data=True,
        ),
        Step("pairs", ("sequences",), is_data=True, is_needed=lambda config: config.needs_pairs),
        Step("popularity", ("validate",), lambda config: config.max_clicks_per_user, is_data=True),
        Step("mutual-information", ("validate",), is_data=True),
        Step("train", ("sequences", "pairs", "popularity", "mutual-information"), logic=2, per_model=True),
        Step(
            "evaluate",
            ("train",),
            lambda config: (
                config.models[0].name,
                config.candidates,
                config.gate.model_dump(exclude={"approval", "fixed"}),
            ),
            logic=2,
        ),
        Step("register", ("evaluate",), lambda config: config.name),
        Step("candidates", ("register",)),
        Step("promote", ("candidates",)),
        Step("report", ("promote",)),
    )
}


@dataclass(frozen=True)
class Task:
    """A step, or one model's part of a step that runs for each."""

    step: Step
    model: str | None = None

    def __str__(self) -> str:
        return f"{self.step.name}.{self.model}" if self.model else self.step.name

    def needs(self, config: Config) -> list["Task"]:
        # Adding a recipe that needs pairs must not make the other models' weights out of date.
        is_spared = self.model not in (None, INCUMBENT) and not config.model(str(self.model)).needs_pairs
        steps = [STEPS[name] for name in self.step.needs if not (is_spared and name == "pairs")]
        return [task for step in steps for task in tasks_of(step, config)]

    def settings(self, config: Config) -> Any:
        own = config.model(self.model) if self.model and self.model != INCUMBENT else None
        return self.step.settings(config), own, own and sorted(own.written)


def tasks_of(step: Step, config: Config) -> list[Task]:
    if not step.is_needed(config):
        return []
    if not step.per_model:
        return [Task(step)]
    return [Task(step, name) for name in (INCUMBENT, *(model.name for model in config.models))]


def all_tasks(config: Config) -> list[Task]:
    """In an order in which they can run."""
    return [task for step in STEPS.values() for task in tasks_of(step, config)]
