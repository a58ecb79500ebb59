"""A config in the making: settings with their comments, and what the user must still decide."""

import json
import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from evenhand.config.loading import TO_FILL

PLAIN = re.compile(r"(?!(true|false|null)$)[a-z_][\w./*-]*", re.IGNORECASE)  # needs no quotes in YAML


@dataclass(frozen=True)
class Line:
    value: Any
    comment: str
    is_on: bool = True


@dataclass
class Draft:
    lines: dict[str, Line] = field(default_factory=dict)  # by the setting's path
    edits: list[str] = field(default_factory=list)

    def set(self, setting: str, value: Any, comment: str = "") -> None:
        self.lines[setting] = Line(value, comment)

    def offer(self, setting: str, value: Any, question: str) -> None:
        """Write it commented out, as the log can be read without it."""
        self.lines[setting] = Line(value, "see above", is_on=False)
        self.edits.append(f"{question} If so, uncomment `{setting}`.")

    def ask(self, setting: str, question: str) -> None:
        """Nothing runs until it is filled in."""
        self.lines[setting] = Line(TO_FILL, "see above")
        self.edits.append(f"Fill in `{setting}`. {question}")

    def value(self, setting: str) -> Any:
        return self.lines[setting].value if setting in self.lines else None

    @property
    def can_read_log(self) -> bool:
        needed = (self.lines.get(f"events.{key}") for key in ("user", "item", "time", "time_format"))
        return all(line is None or line.value is not TO_FILL for line in needed)

    def only(self, *keys: str) -> str:
        """Those sections, without what is still open in them."""
        lines = {name: line for name, line in self.lines.items() if name.partition(".")[0] in keys}
        return str(Draft({name: line for name, line in lines.items() if line.value is not TO_FILL}))

    def __str__(self) -> str:
        order = list(dict.fromkeys(name.rpartition(".")[0] for name in self.lines))
        text = ["# Relative paths start at this file. `evenhand schema` describes every setting to an editor."]
        text += [f"# To do: {' '.join(edit.split())}" for edit in self.edits]
        names = sorted(self.lines, key=lambda name: order.index(name.rpartition(".")[0]))
        for section, members in groupby(names, key=lambda name: name.rpartition(".")[0]):
            text += ["", f"{section}:"] if section else []
            for name in members:
                line, key = self.lines[name], name.rpartition(".")[2]
                setting = f"{'  ' * bool(section)}{'# ' * (not line.is_on)}{key}: {_flow(line.value)}"
                text.append(f"{setting:<34}  # {' '.join(line.comment.split())}" if line.comment else setting)
        return "\n".join(text) + "\n"


def _flow(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, str) and (PLAIN.fullmatch(value) or value == TO_FILL):
        return value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
