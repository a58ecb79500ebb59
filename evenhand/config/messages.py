"""Say what is wrong with a config, in the words of its file."""

import difflib
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

Location = tuple[int | str, ...]


def describe(error: ValidationError, root: type[BaseModel]) -> str:
    return "; ".join(dict.fromkeys(_faults(error, root)))


def _faults(invalid: ValidationError, root: type[BaseModel]) -> Iterator[str]:
    errors = [(error, *_locate(root, error["loc"])) for error in invalid.errors()]
    meant = {
        (*error["loc"][:-1], _closest(error["loc"][-1], keys))
        for error, _, keys in errors
        if error["type"] == "extra_forbidden"
    }
    for error, where, keys in errors:
        if error["type"] == "extra_forbidden":
            yield f"`{where}` is not a setting ({_hint(error['loc'][-1], keys, 'the keys there are')})"
        elif error["type"] == "missing":
            if error["loc"] not in meant:
                yield f"`{where}` is missing"
        elif error["input"] is None and where:
            yield f"`{where.removesuffix('[0]')}` is empty; give it a value"
        elif error["type"] == "too_long":
            yield f"`{where}` lists {error['ctx']['actual_length']}, and the limit is {error['ctx']['max_length']}"
        elif error["type"] == "union_tag_invalid":
            kinds = error["ctx"]["expected_tags"].replace("'", "").split(", ")
            yield f"`{where}` has no kind `{error['ctx']['tag']}` ({_hint(error['ctx']['tag'], kinds, 'choose from')})"
        elif error["type"] == "union_tag_not_found":
            yield f"`{where}.kind` is missing"
        elif error["type"] in ("model_type", "model_attributes_type"):
            yield f"{f'`{where}`' if where else 'the file'} must hold `key: value` settings"
        elif error["type"] == "tuple_type":
            example = "{column: quantity, above: 0}" if where.endswith(".where") else error["input"] or "a, b"
            yield f"`{where}` must be a list, like [{example}]"
        elif error["type"] == "value_error":
            yield (f"`{where}`: " if where else "") + str(error["ctx"]["error"])
        else:
            yield f"`{where}`: {error['msg'].replace('Input', 'it')}, not {error['input']!r:.60}"


def _closest(word: int | str, choices: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(str(word).lower(), choices, n=1)), None)


def _hint(word: int | str, choices: list[str], listing: str) -> str:
    close = _closest(word, choices)
    return f"did you mean `{close}`?" if close else f"{listing} {', '.join(choices)}"


def _locate(root: type[BaseModel], location: Location) -> tuple[str, list[str]]:
    """The setting's path as a user would write it, and the keys that may stand beside it."""
    where, sections, keys = "", [root], []
    for key in location:
        if isinstance(key, int):
            where += f"[{key}]"
        elif len(sections) > 1:  # pydantic puts the part's kind into the path
            sections = [section for section in sections if key in get_args(section.model_fields["kind"].annotation)]
        else:
            fields = sections[0].model_fields if sections else {}
            where, keys = f"{where}.{key}", list(fields)
            sections = list(_sections(fields[key].annotation)) if key in fields else []
    return where.lstrip("."), keys


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _sections(inner)
