"""The shortcuts for large catalogues give the lists that scoring every item does."""

import numpy as np
import pyarrow as pa
import pytest
import torch

import planted
from evenhand.training.data.queries import Queries, Request
from evenhand.training.recipes.model import Model
from evenhand.training.retrieval import exact_search, scoring, sweep
from evenhand.training.retrieval.item_bias import ItemBias
from evenhand.training.scorers import index_tuning
from evenhand.training.scorers.retriever import Retriever
from evenhand.training.scorers.towers import Towers
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.lists import ListRule

IDS = [f"{item:05d}" for item in range(12_000)]
TOPICS = 40


def clustered(recipe="clrec-queue"):
    """A model whose items lie in topics, its moment, and users who each keep to a topic."""
    rng, model = (
        np.random.default_rng(0),
        Model.untrained(planted.settings_of(recipe), planted.vocabulary_of(IDS), planted.CPU),
    )
    vectors = rng.normal(size=(TOPICS, 16))[np.arange(len(IDS)) % TOPICS] + 0.5 * rng.normal(size=(len(IDS), 16))
    model.network.items.ids.data.copy_(torch.from_numpy(vectors))
    item_stats = planted.item_stats_of(
        model.vocabulary, rng.zipf(1.7, len(IDS)).clip(max=10**5), rng.random(len(IDS)) < 0.9
    )
    items = [[IDS[TOPICS * item + user % TOPICS] for item in rng.integers(300, size=user % 9)] for user in range(400)]
    return model, item_stats, pa.table({"user_id": list(map(str, range(400))), "items": planted.lists(items)})


def queries_of(model, histories):
    return Queries.of(Request(histories), model.vocabulary, model.device, ListRule(5, True))


def indexed(recipe="clrec-queue", strength=0.5, blocked=()):
    model, item_stats, users = clustered(recipe)
    exact, quick = (
        planted.retriever_of(model, 20, Correction(strength, None), item_stats, blocked=blocked) for _ in "ab"
    )
    return exact, quick, quick.add_index(Request.of(users[:200])), users["items"][200:].to_pylist()


@pytest.mark.parametrize(("recipe", "strength"), [("clrec-queue", 0), ("clrec-queue", 1), ("multi-clrec", 0.5)])
def test_an_index_keeps_the_exact_lists_of_other_users_and_says_how_well(recipe, strength):
    exact, quick, metrics, requests = indexed(recipe, strength)

    right, found = planted.recommend(exact, *requests), planted.recommend(quick, *requests)

    recall = np.mean([len({*exact_list} & {*other}) / 20 for exact_list, other in zip(right, found, strict=True)])
    assert recall >= 0.95
    assert metrics["index_recall"] == pytest.approx(recall, abs=0.03)
    assert all(len({*items} - {*seen}) == 20 for items, seen in zip(found, requests, strict=True))


def test_a_stored_index_answers_one_user_as_it_did_the_batch_and_leaves_out_blocked_items(tmp_path):
    _, quick, _, requests = indexed(blocked=IDS[::3])
    batch = planted.recommend(quick, *requests)
    quick.save(tmp_path / "model")

    loaded = Retriever.load(tmp_path / "model", planted.CPU)

    assert loaded.scorer.index.effort == quick.scorer.index.effort
    assert [planted.recommend(loaded, request)[0] for request in requests] == batch
    assert not {item for items in batch for item in items} & {*IDS[::3]}


def test_a_user_who_has_seen_all_that_the_index_finds_is_ranked_exactly():
    exact, quick, _, _ = indexed()
    seen = planted.lists([exact.recommend(Request(planted.lists([IDS[:1]])), k=3000)["items"][0].as_py()])

    found, right = (
        retriever.recommend(Request(planted.lists([IDS[:1]]), excluded=seen))["items"][0]
        for retriever in (quick, exact)
    )

    assert found == right
    assert len(found) == 20


def test_an_index_that_cannot_keep_the_lists_is_not_used(monkeypatch):
    monkeypatch.setattr(index_tuning, "WANTED_RECALL", 1.01)

    _, quick, metrics, _ = indexed()

    assert (quick.has_index, metrics) == (False, {})


@pytest.mark.parametrize("setting", [{}, {"HEAD": 1, "DEPTH": 0}, {"MANY_ITEMS": 1}], ids=["usual", "short", "banded"])
def test_a_sweep_gives_each_choice_its_own_lists(monkeypatch, setting):
    for name, value in setting.items():
        monkeypatch.setattr(sweep, name, value)
    model, item_stats, users = clustered()
    choices = [ItemBias.of(model, item_stats, Correction(strength, None)) for strength in (0, 0.5, 1)]
    choices.append(ItemBias(np.roll(choices[0].personal, 1), choices[0].prior))  # which no band suits
    found = np.zeros((len(choices), len(users), 5), dtype=int)

    queries = queries_of(model, users["items"])

    for rows, place, lists in Towers(model.network, choices).blocks(queries, 5):
        found[place, rows] += 1 + lists.items.numpy()  # so that a list given twice or never would show

    assert (found - 1).tolist() == [Towers(model.network, [bias]).lists(queries, 5).items.tolist() for bias in choices]


@pytest.mark.parametrize("recipe", ["popular", "co-visits", "repeats", "auto"])
@pytest.mark.parametrize("exclude_seen", [True, False])
def test_a_request_sets_its_length_and_what_to_leave_out(tmp_path, recipe, exclude_seen):
    model = planted.trained(tmp_path, planted.settings_of(recipe, epochs=1))
    retriever = planted.retriever_of(model, 5, exclude_seen=exclude_seen)
    requests = planted.lists([[], ["t0-0"], ["t1-1", "t1-2"]])
    longer = retriever.recommend(Request(requests), k=12)["items"].to_pylist()

    found = retriever.recommend(
        Request(requests, excluded=planted.lists([longer[0][:3], None, ["?", longer[2][1]]])), k=9
    )

    assert found["items"].to_pylist() == [longer[0][3:], longer[1][:9], [longer[2][0], *longer[2][2:10]]]


def test_many_users_are_scored_in_blocks_of_a_bounded_size(monkeypatch):
    model, item_stats, users = clustered()
    sizes = []

    def measured(*arguments):
        scores = scoring.affinity(*arguments)
        sizes.append(scores.numel())
        return scores

    monkeypatch.setattr(exact_search, "affinity", measured)
    towers = Towers(model.network, [ItemBias.of(model, item_stats, Correction(None, None))])

    towers.lists(queries_of(model, pa.concat_tables([users] * 5)["items"]), 5)

    assert len(sizes) > 4
    assert max(sizes) <= scoring.SCORES_PER_BLOCK["cpu"]
    assert 4 * 300_000 * scoring.block_size(300_000, planted.CPU) < 10**8  # bytes, however many users there are


@pytest.mark.parametrize("recipe", ["clrec-queue", "multi-clrec"])
def test_items_too_unpopular_for_a_list_go_unscored_and_no_list_changes(monkeypatch, recipe):
    model, item_stats, users = clustered(recipe)
    bias = ItemBias.of(model, item_stats, Correction(0, None))
    towers = Towers(model.network, [ItemBias(2 * bias.personal, bias.prior)])
    requests = pa.concat_arrays([users["items"].combine_chunks()] * 5)
    among, proofs = exact_search.Pruned.best, []

    def watched(*arguments):
        (found,) = among(*arguments)
        proofs.extend(found.is_final.tolist())
        yield found

    monkeypatch.setattr(exact_search.Pruned, "best", watched)

    lists = towers.lists(queries_of(model, requests), 20).items

    assert 0.5 < np.mean(proofs) < 1
    assert lists.tolist() == 5 * towers.lists(queries_of(model, users["items"]), 20).items.tolist()
