"""The recipes on offer and their settings. Imports no torch."""

import difflib
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, field_validator, model_validator

POPULAR = "popular"
HALF_LIVES = (0.25, 1.0, 4.0, 24.0, 168.0)  # that the prior is computed for, in hours

# What each name sets. Any of it can be overridden beside the name.
PRESETS: dict[str, dict[str, Any]] = {
    "auto": {"negatives": "queue", "strength": "auto"},
    "clrec-queue": {"negatives": "queue"},
    "sampled-softmax": {"negatives": "popularity"},
    POPULAR: {},
}


@dataclass(frozen=True)
class Dial:
    strength: float | None  # None serves the network's score as it is
    half_life: float | None  # in hours; None does not decay


class RecipeSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    recipe: str
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,63}$")
    strength: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] | None = None
    negatives: Literal["queue", "popularity"] = "queue"
    negative_count: int = Field(default=2560, ge=1)
    temperature: float = Field(default=0.07, gt=0)
    width: int = Field(default=64, ge=2)
    history: int = Field(default=50, ge=1)
    batch_size: int = Field(default=512, ge=2)
    learning_rate: float = Field(default=3e-3, gt=0)
    epochs: int | None = Field(default=None, ge=1)
    catch_up_epochs: int = Field(default=1, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, value: Any) -> Any:
        given = {"recipe": value} if isinstance(value, str) else value
        if not isinstance(given, dict):
            return given
        recipe = given.get("recipe")
        if not isinstance(recipe, str) or recipe not in PRESETS:
            close = difflib.get_close_matches(str(recipe).lower(), PRESETS, n=1)
            fault = "`recipe` is missing" if recipe is None else f"`{recipe}` is not a recipe"
            raise ValueError(
                f"{fault}; " + (f"did you mean `{close[0]}`?" if close else f"choose from {', '.join(PRESETS)}")
            )
        if recipe == POPULAR and given.get("strength") is not None:
            raise ValueError("`popular` is the prior alone, so it takes no strength")
        return {"name": recipe, **PRESETS[recipe], **given}

    @field_validator("strength", mode="wrap")
    @classmethod
    def _with_one_message(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError("give a number from 0 to 1, or `auto`") from None

    @property
    def native_strength(self) -> float:
        """How much popularity the loss itself takes out of the score."""
        return 1.0 if self.recipe != POPULAR and self.negatives == "queue" else 0.0
