"""A recipe's settings, which parts go together, and what data they need. Imports no torch."""

import difflib
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    ModelWrapValidatorHandler,
    PrivateAttr,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from . import parts
from .correction import Correction
from .presets import BASELINES, CO_VISITS, PRESETS, REPEATS, overridden

IMPORT_PATH = re.compile(r"(?P<module>[^\W\d]\w*(?:\.[^\W\d]\w*)*)[.:](?P<name>[^\W\d]\w*)")
TEMPERATURES = {"cosine": 0.1, "dot": 1.0}
MOST_OWN_NEGATIVES = 512
LONGEST_LIST = 10_000
LATER_SETTINGS = {"blend"}  # which stored settings may lack. Their defaults are what such a model was trained with

BatchKind = Literal["clicks", "windows", "futures", "pairs", "visits"]


class RecipeSettings(parts.Part):
    recipe: str  # a preset, or the import path of a subclass of Recipe
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,63}$")
    strength: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] | None = None
    blend: bool = False  # its towers with the baselines, by a learned combiner
    encoder: parts.Encoder
    negatives: parts.Negatives
    loss: parts.Loss
    tasks: tuple[parts.Task, ...]
    tower: parts.Tower = parts.Tower()
    score: Literal["cosine", "dot"] = "cosine"
    temperature: float = Field(gt=0)
    width: int = Field(default=64, ge=2)
    history: int = Field(default=50, ge=1)
    batch_size: int = Field(default=512, ge=2)
    learning_rate: float = Field(default=3e-3, gt=0)
    weight_decay: float = Field(default=0, ge=0)
    budget: int = Field(default=1_000_000, ge=1)
    epochs: int | None = Field(default=None, ge=1)
    catch_up_epochs: int = Field(default=1, ge=1)
    precision: Literal["mixed", "float32"] = "mixed"
    seed: int = Field(default=0, ge=0, lt=2**32)
    options: dict[str, JsonValue] = {}  # for a recipe of the user's own

    _written: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _remembering_the_entry(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        settings = validate(cls._from_preset(value))
        if isinstance(value, dict):
            settings._written = {key: setting for key, setting in value.items() if key != "recipe"}
        return settings

    @classmethod
    def _from_preset(cls, value: Any) -> Any:
        given = {"recipe": value} if isinstance(value, str) else value
        # Stored settings are complete, and keep their meaning whatever becomes of their preset.
        if not isinstance(given, dict) or given.keys() >= cls.model_fields.keys() - LATER_SETTINGS:
            return given
        recipe = given.get("recipe")
        if isinstance(recipe, str) and recipe in PRESETS:
            entry = overridden({"name": recipe} | PRESETS[recipe], given)
        elif isinstance(recipe, str) and (path := IMPORT_PATH.fullmatch(recipe)):
            entry = overridden({"name": path["name"].lower()}, given)
        else:
            close = difflib.get_close_matches(str(recipe).lower(), PRESETS, n=1)
            fault = "`recipe` is missing" if recipe is None else f"`{recipe}` is not a recipe"
            choices = f"choose from {', '.join(PRESETS)}, or name your own like `module:Class`"
            raise ValueError(f"{fault}; " + (f"did you mean `{close[0]}`?" if close else choices))
        return {"temperature": TEMPERATURES["dot" if entry.get("score") == "dot" else "cosine"]} | entry

    @field_validator("strength", mode="wrap")
    @classmethod
    def _with_one_message(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError("give a number from 0 to 1, or `auto`") from None

    @model_validator(mode="after")
    def _goes_together(self) -> Self:
        if clash := next(self._clashes(), None):
            raise ValueError(clash)
        return self

    def _clashes(self) -> Iterator[str]:
        encoder, negatives, loss = self.encoder, self.negatives, self.loss
        is_drawn = isinstance(negatives, parts.Drawn)
        if self.is_baseline and (self.strength is not None or self.blend):
            yield f"`{self.recipe}` is a baseline, so it takes no {'blend' if self.blend else 'strength'}"
        if self.options and not self.is_custom:
            yield "`options` is only for a recipe of your own"
        if isinstance(encoder, parts.Attention) and self.width % encoder.heads:
            yield f"the width ({self.width}) must be a multiple of the encoder's heads ({encoder.heads})"
        if encoder.kind == "intentions" and self.score != "cosine":
            yield "the encoder `intentions` needs `score: cosine`"
        if (encoder.kind == "user-id" or loss.kind == "preference") and self.score != "dot":
            yield "the encoder `user-id` and the loss `preference` need `score: dot`"
        if negatives.kind == "routed" and encoder.kind != "intentions":
            yield "`routed` negatives need the encoder `intentions`"
        if negatives.kind == "pairs" and loss.kind != "preference" and not self.is_custom:
            yield "`pairs` need the loss `preference`"
        if (negatives.kind == "impressions") != (loss.kind == "pointwise"):
            yield "`impressions` as negatives and the loss `pointwise` go only with each other"
        if negatives.kind == "impressions" and encoder.kind == "intentions":
            yield "the encoder `intentions` learns from clicks, not from `impressions`"
        if loss.kind in ("binary", "preference") and not is_drawn and negatives.kind != "pairs":
            yield f"the loss `{loss.kind}` cannot use `{negatives.kind}` negatives, which hold the click itself"
        if isinstance(negatives, parts.Drawn) and not negatives.shared and negatives.count > MOST_OWN_NEGATIVES:
            yield f"negatives that are not shared need a `count` of at most {MOST_OWN_NEGATIVES}"
        if loss.kind == "preference" and not loss.pointwise and not loss.pairwise:
            yield "the loss `preference` needs a `pointwise` or a `pairwise` weight above 0"
        yield from self._task_clashes()

    def _task_clashes(self) -> Iterator[str]:
        kinds = [task.kind for task in self.tasks]
        if repeated := [kind for kind in kinds if kinds.count(kind) > 1]:
            yield f"the task `{repeated[0]}` is listed twice"
        for task in self.active_tasks:
            if isinstance(task, parts.ItemSSL) and not self.tower.features:
                yield f"the task `{task.kind}` needs `tower: {{features: true}}`"
            if task.kind == "u2u" and (self.encoder.kind == "user-id" or self.history < 2):
                yield "the task `u2u` needs an encoder that reads a history of at least two clicks"
            if task.kind == "seq2seq" and self.batch_kind != "futures":
                yield "the task `seq2seq` needs the encoder `disentangled`, and learns from clicks alone"
            if task.kind == "ccl4rec" and not (self.encoder.kind == "pooling" and self.encoder.self_attention):
                yield "the task `ccl4rec` needs `encoder: {kind: pooling, self_attention: true}`"

    @property
    def written(self) -> dict[str, Any]:
        """What the entry itself sets, beside its recipe."""
        return self._written

    @property
    def is_custom(self) -> bool:
        return bool(IMPORT_PATH.fullmatch(self.recipe))

    @property
    def is_baseline(self) -> bool:
        return self.recipe in BASELINES

    @property
    def needs_co_visits(self) -> bool:
        return self.blend or self.recipe in (CO_VISITS, REPEATS)

    @property
    def towers(self) -> "RecipeSettings":
        """Those of its towers, were they served alone."""
        return self.model_copy(update={"blend": False})

    @property
    def lineage(self) -> dict[str, Any]:
        """What a warm start must share with its earlier weights, in the form that earlier releases gave it."""
        later = self.model_dump(include=LATER_SETTINGS, exclude_defaults=True)
        return self.model_dump(mode="json", exclude=LATER_SETTINGS) | later

    @property
    def has_half_life(self) -> bool:
        """Whether it reads the items' recent clicks."""
        return self.blend or not self.has_own_prior

    @property
    def active_tasks(self) -> list[parts.Task]:
        return [task for task in self.tasks if task.weight]

    @property
    def needs_pairs(self) -> bool:
        return self.negatives.kind == "pairs"

    @property
    def has_own_prior(self) -> bool:
        """Whether its prior is a learned bias for each item's click rate, and not the item's share of clicks."""
        return self.loss.kind == "pointwise"

    @property
    def batch_kind(self) -> BatchKind:
        tasks = {task.kind for task in self.active_tasks}
        if self.needs_pairs:
            return "pairs"
        if self.negatives.kind == "impressions":
            return "visits"
        if "seq2seq" in tasks and self.encoder.kind == "disentangled":
            return "futures"
        return "windows" if self.encoder.kind == "transformer" and "u2u" not in tasks else "clicks"

    @property
    def native_strength(self) -> float:
        """How much popularity the loss itself takes out of the score."""
        if self.is_baseline or self.blend or self.has_own_prior:
            return 0.0
        if self.loss.kind == "softmax":
            return float(self.loss.debias)
        # A classifier learns the click's chance over the negative's, which is flat only for uniform draws.
        return float(self.loss.kind == "ipw" or self.negatives.kind != "uniform")

    def strength_under(self, correction: Correction) -> float:
        """The strength that is served: the correction's, or without one the loss's own."""
        return self.native_strength if correction.strength is None else correction.strength

    def epochs_over(self, examples: int) -> int:
        """Unless set, as many as the budget pays for, and on a tiny log no more than on a small one."""
        # Impressions have no fresh negatives, so after a few passes a model only learns their labels by heart.
        small = 750_000 if self.batch_kind == "visits" else 125_000
        return self.epochs or max(1 if examples >= 1_000_000 else 2, round(self.budget / max(small, examples)))

    def unmet_need(self, has_outcomes: bool, has_impressions: bool, features: list[str]) -> str | None:
        """Why a log with these columns cannot feed the recipe."""
        if self.needs_pairs and not has_outcomes:
            return (
                "learns from unclicked impressions or graded ratings, and events.outcome is not set. Set it, or "
                "declare sampled negatives as a substitute with `negatives: uniform`"
            )
        if self.batch_kind == "visits" and not has_impressions:
            return "learns from unclicked impressions, which need `impressions`, or events.outcome with `positive`"
        if not features and any(isinstance(task, parts.ItemSSL) for task in self.active_tasks):
            return "learns by hiding some of an item's features, and items.features lists none"
        if self.encoder.kind == "intentions" and self.encoder.category not in (None, *features):
            return f"routes items by `{self.encoder.category}`, which items.features does not list"
        return None
