"""A model as a folder of JSON, Parquet and safetensors. Nothing is pickled."""

import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save

from ..data.vocabulary import Vocabulary
from ..nn.combiner import Combiner
from ..served_files import ITEMS, USERS, WEIGHTS
from ..settings.members import CLICK_TOWERS
from ..settings.recipe import RecipeSettings
from .model import Model

FORMAT = 1
SOURCE, COMBINER = "recipe.py", "combiner.safetensors"


def save_model(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True)
    vocabulary = model.vocabulary
    description = {"format": FORMAT, "settings": model.settings.model_dump(), "fields": vocabulary.fields}
    (folder / "model.json").write_text(json.dumps(description, indent=2), encoding="utf-8")
    pq.write_table(pa.table({"item_id": vocabulary.ids}), folder / ITEMS)
    pq.write_table(pa.table({"value": vocabulary.values}), folder / "values.parquet")
    pq.write_table(pa.table({"user_id": vocabulary.users}), folder / USERS)
    if model.source is not None:
        (folder / SOURCE).write_bytes(model.source)
    tensors = {f"tokens.{place}": torch.from_numpy(tokens) for place, tokens in enumerate(vocabulary.tokens)}
    if model.network is not None:
        tensors |= model.network.state_dict(prefix="network.")
    (folder / WEIGHTS).write_bytes(save(tensors))
    if model.combiner is not None:
        save_combiner(model.combiner, folder)
    if model.click_towers:
        save_model(model.click_towers, folder / CLICK_TOWERS)


def save_combiner(combiner: Combiner, folder: Path) -> None:
    """Into a model's folder, in place of any that it has."""
    (folder / COMBINER).write_bytes(save(combiner.state_dict(), {"signals": " ".join(combiner.signals)}))


def _load_combiner(file: Path) -> Combiner:
    with safe_open(file, "pt") as stored:
        combiner = Combiner(dict.fromkeys(stored.metadata()["signals"].split(), 0))
    combiner.load_state_dict(load_file(file))
    return combiner


def load_model(folder: Path, device: torch.device) -> Model:
    description = json.loads((folder / "model.json").read_bytes())
    tensors = load_file(folder / WEIGHTS)
    vocabulary = Vocabulary(
        pq.read_table(folder / ITEMS)["item_id"].combine_chunks(),
        tuple(description["fields"]),
        pq.read_table(folder / "values.parquet")["value"].combine_chunks(),
        tuple(tensors.pop(f"tokens.{place}").numpy() for place in range(len(description["fields"]))),
        pq.read_table(folder / USERS)["user_id"].combine_chunks(),
    )
    settings = RecipeSettings.model_validate(description["settings"])
    source = (folder / SOURCE).read_bytes() if settings.is_custom else None
    model = Model.untrained(settings, vocabulary, device, source)
    if model.network is not None:
        model.network.load_state_dict({name.removeprefix("network."): tensor for name, tensor in tensors.items()})
    return replace(
        model,
        combiner=_load_combiner(folder / COMBINER) if (folder / COMBINER).exists() else None,
        click_towers=load_model(folder / CLICK_TOWERS, device) if (folder / CLICK_TOWERS).exists() else None,
    )


def stored_source(folder: Path) -> bytes | None:
    """Of a user's own recipe, as its model was trained with it."""
    return (folder / SOURCE).read_bytes() if (folder / SOURCE).exists() else None
