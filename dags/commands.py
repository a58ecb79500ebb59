"""The command that an orchestrator gives each task. It is a list, which no shell or template ever reads."""

import hashlib
import re
from datetime import date, datetime
from pathlib import PurePath

from evenhand.days import ONE_DAY, day_at
from evenhand.pipeline.graph import Task


def step_arguments(config_file: PurePath, task: Task, day: date | str) -> list[str]:
    model = [f"--model={task.model}"] if task.model else []
    return ["step", task.step.name, f"--config={config_file}", f"--date={day}", *model]


def day_to_process(logical_date: datetime | None, run_after: datetime, timezone: str) -> date:
    """The logical date's day, or yesterday if that day has not ended or a manual run has no logical date."""
    yesterday = day_at(run_after, timezone) - ONE_DAY
    return min(day_at(logical_date, timezone), yesterday) if logical_date else yesterday


def slug(name: str, others: str = r"[^\w-]+", filler: str = "_") -> str:
    """The name, if it has no `others`. Otherwise a hash keeps similar names apart."""
    plain = re.sub(others, filler, name, flags=re.ASCII)
    return plain if plain == name else f"{plain}{filler}{hashlib.sha256(name.encode()).hexdigest()[:6]}"
