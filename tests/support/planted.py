"""Tiny click sequences with a known pattern, for tests of training alone."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from evenhand.training.examples import Examples
from evenhand.training.model import Model
from evenhand.training.moment import Moment
from evenhand.training.retrieval import ItemTerms
from evenhand.training.retriever import Retriever
from evenhand.training.settings import HALF_LIVES, Dial, RecipeSettings
from evenhand.training.trainer import fit
from evenhand.training.vocabulary import Vocabulary

CPU = torch.device("cpu")
TASTES, PER_TASTE = 6, 10
ITEMS = [f"t{taste}-{item}" for taste in range(TASTES) for item in range(PER_TASTE)]


def taste_of(item):
    return item.split("-")[0]


def histories(users=300, length=6, seed=0):
    """Each user clicks within one taste, and all items are equally popular."""
    rng = np.random.default_rng(seed)
    return [[f"t{user % TASTES}-{item}" for item in rng.permutation(PER_TASTE)[:length]] for user in range(users)]


def lists(values):
    return pa.array(values, pa.list_(pa.string()))


def write_shard(file, sequences, first_user=0):
    """A user's nth click has the time n."""
    table = {
        "draw": np.arange(len(sequences)) + first_user,
        "items": lists(sequences),
        "times": pa.array([list(range(len(one))) for one in sequences], pa.list_(pa.int64())),
    }
    pq.write_table(pa.table(table), file)
    return file


def vocabulary_of(items=ITEMS, with_features=False):
    if not with_features:
        return Vocabulary.build(pa.array(items))
    features = [[[taste_of(item)], [f"n{int(item.split('-')[1]) % 3}", "any"]] for item in items]
    return Vocabulary.build(pa.array(items), pa.table({"item_id": items, "features": features}), ["taste", "tags"])


def moment_of(vocabulary, clicks=None, eligible=None):
    clicks = np.ones(len(vocabulary), int) if clicks is None else np.array(clicks)
    eligible = np.ones(len(vocabulary), bool) if eligible is None else np.array(eligible)
    return Moment(vocabulary, eligible, clicks, np.outer(clicks, np.ones(len(HALF_LIVES))))


def settings_of(recipe, **changes):
    small = {"width": 16, "history": 8, "batch_size": 64, "negative_count": 128, "learning_rate": 0.01}
    return RecipeSettings.model_validate({"recipe": recipe, **small, **changes})


def trained(folder, settings, device=CPU, vocabulary=None, epochs=4, until=2**62):
    vocabulary = vocabulary or vocabulary_of()
    examples = Examples([write_shard(folder / "shard.parquet", histories())], vocabulary, device, until=until)
    model = Model.untrained(settings, vocabulary, device)
    if model.network is not None:
        fit(model.network, examples, examples.counts, epochs, "test")
    return model


def retriever_of(model, k=5, dial=None, moment=None, exclude_seen=True):
    terms = ItemTerms.of(model, moment or moment_of(model.vocabulary), dial or Dial(None, None))
    return Retriever(model, terms, k, exclude_seen)


def recommend(retriever, *requests):
    return retriever.recommend(lists(list(requests)))["items"].to_pylist()
