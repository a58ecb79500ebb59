"""Tiny click sequences with a known pattern, for tests of training alone."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from evenhand.training.data.batches import Batch
from evenhand.training.data.co_visits import CoVisits
from evenhand.training.data.item_stats import ItemStats
from evenhand.training.data.queries import Request
from evenhand.training.data.shards import Selection
from evenhand.training.data.training_stats import TrainingStats
from evenhand.training.data.vocabulary import NONE, Vocabulary
from evenhand.training.fit.corpus import Corpus
from evenhand.training.fit.trainer import train
from evenhand.training.recipes.model import Model
from evenhand.training.scorers.retriever import Retriever
from evenhand.training.scorers.terms import Terms
from evenhand.training.settings.correction import HALF_LIVES, Correction
from evenhand.training.settings.lists import ListRule
from evenhand.training.settings.recipe import RecipeSettings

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
    """A user's nth click has the time n, and is preferred to two random items that were shown with it."""
    rng = np.random.default_rng(0)
    labels = {"preferred_label": True, "other_label": False}
    pairs = [
        [
            {"time": time, "since": time, "preferred": item, "other": ITEMS[other], **labels}
            for time, item in enumerate(clicks)
            for other in rng.integers(len(ITEMS), size=2)
        ]
        for clicks in sequences
    ]
    table = {
        "user_id": [f"u{user + first_user}" for user in range(len(sequences))],
        "draw": np.arange(len(sequences)) + first_user,
        "items": lists(sequences),
        "times": pa.array([list(range(len(clicks))) for clicks in sequences], pa.list_(pa.int64())),
        "pairs": pairs,
        "visits": [[_visit(*two) for two in zip(own[::2], own[1::2], strict=True)] for own in pairs],
    }
    pq.write_table(pa.table(table), file)
    return file


def _visit(first, second):
    items = first["other"], first["preferred"], second["other"]
    shown = [{"item": item, "place": place, "clicked": item == first["preferred"]} for place, item in enumerate(items)]
    return {"since": first["since"], "shown": shown}


def corpus_of(folder, sequences=None):
    files = [write_shard(folder / "shard.parquet", sequences or histories())]
    return Corpus(files, files, files)


def vocabulary_of(items=ITEMS, with_features=False):
    if not with_features:
        return Vocabulary.build(pa.array(items))
    features = [[[taste_of(item)], [f"n{int(item.split('-')[1]) % 3}", "any"]] for item in items]
    return Vocabulary.build(pa.array(items), pa.table({"item_id": items, "features": features}), ["taste", "tags"])


def item_stats_of(vocabulary, clicks=None, eligible=None, sequences=()):
    clicks = np.ones(len(vocabulary), int) if clicks is None else np.array(clicks)
    eligible = np.ones(len(vocabulary), bool) if eligible is None else np.array(eligible)
    decayed, together = np.outer(clicks, np.ones(len(HALF_LIVES))), co_visits_of(vocabulary, sequences, clicks)
    return ItemStats(vocabulary, eligible, clicks, decayed, np.zeros(len(clicks), bool), co_visits=together)


def co_visits_of(vocabulary, sequences, clicks):
    """Each click counts once for the one just before it, in both spans."""
    place = {item: place for place, item in enumerate(vocabulary.ids.to_pylist())}
    counts = Counter((place[first], place[second]) for own in sequences for first, second in pairwise(own))
    pairs = np.array(list(counts), dtype=np.int64).reshape(-1, 2)
    return CoVisits.of(*pairs.T, np.outer(list(counts.values()), [1, 1]).astype(np.float32), clicks)


def settings_of(recipe, **changes):
    small = {"width": 16, "history": 8, "batch_size": 64, "learning_rate": 0.01, "epochs": 4}
    if getattr(RecipeSettings.model_validate(recipe).negatives, "count", 0) > 128:
        small["negatives"] = {"count": 128}
    return RecipeSettings.model_validate({"recipe": recipe, **small, **changes})


def trained(folder, settings, device=CPU, vocabulary=None, source=None):
    corpus = corpus_of(folder)
    vocabulary = corpus.vocabulary_for(settings, vocabulary or vocabulary_of(with_features=True))
    model = Model.untrained(settings, vocabulary, device, source)
    train(model, corpus, corpus.examples(model, Selection()))
    return model


def network_of(settings, vocabulary=None, counts=None, mutual_information=None):
    """As training begins: every item has been clicked, unless `counts` say otherwise."""
    vocabulary = vocabulary or vocabulary_of(with_features=True)
    network = Model.untrained(settings, vocabulary, CPU).network
    counts = torch.ones(len(vocabulary), dtype=torch.long) if counts is None else torch.as_tensor(counts)
    torch.manual_seed(0)
    network.prepare(TrainingStats(counts, counts, 100_000, mutual_information or {}))
    return network.train()


def padded(rows, length=8):
    return torch.tensor([[NONE] * (length - len(row)) + list(row) for row in rows])


def random_batch(seed=0, size=64, items=range(60)):
    """Histories of one to eight distinct clicks, each of another user."""
    rng = np.random.default_rng(seed)
    rows = [rng.permutation(items)[: rng.integers(2, 10)].tolist() for _ in range(size)]
    return Batch(padded(row[:-1] for row in rows), torch.tensor([row[-1] for row in rows]), torch.arange(size))


def gradient(loss, parameter):
    (found,) = torch.autograd.grad(loss, parameter, retain_graph=True, allow_unused=True)
    return torch.zeros_like(parameter) if found is None else found.to_dense()


START = torch.tensor(0.0)  # of training, as a recipe is told its progress


def retriever_of(model, k=5, correction=None, item_stats=None, exclude_seen=True, blocked=(), **rule):
    terms = Terms.of(model, item_stats or item_stats_of(model.vocabulary), [correction or Correction(None, None)])
    return Retriever(model, terms, ListRule(k, exclude_seen, **rule), blocked)


def recommend(retriever, *requests):
    return retriever.recommend(Request(lists(list(requests))))["items"].to_pylist()


def share_in_taste(model):
    requests = histories(users=30, length=3, seed=1)
    answers = recommend(retriever_of(model), *requests)
    matches = [
        taste_of(item) == taste_of(asked[0]) for asked, got in zip(requests, answers, strict=True) for item in got
    ]
    return sum(matches) / len(matches)
