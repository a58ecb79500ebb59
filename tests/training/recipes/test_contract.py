"""What every recipe must do."""

from dataclasses import replace

import pyarrow as pa
import pytest
import torch

import contract
import planted
from evenhand.training.data.queries import Queries, Request
from evenhand.training.fit.fine_tuning import fine_tune
from evenhand.training.nn.encoders.encoder import user_directions
from evenhand.training.scorers.retriever import Retriever
from evenhand.training.scorers.vectors import similar_users
from evenhand.training.settings.lists import ListRule
from evenhand.training.settings.presets import BASELINES, POPULAR

LEARNED = [name for name in contract.ENTRIES if name not in BASELINES]
learned, every = (pytest.mark.parametrize("name", names) for names in (LEARNED, contract.ENTRIES))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Each is trained once, and must not be changed."""
    made = {}

    def model(name, device):
        if (name, device) not in made:
            made[name, device] = contract.trained(tmp_path_factory.mktemp("model"), name, device)
        return made[name, device]

    return model


@learned
def test_it_learns_a_pattern_that_popularity_does_not_hold(models, device, name):
    assert planted.share_in_taste(models(name, device)) > 0.9
    assert planted.share_in_taste(models(POPULAR, device)) < 0.2


@learned
def test_it_repeats_exactly_under_a_seed_on_the_cpu(tmp_path, name):
    def weights(seed):
        model = contract.trained(tmp_path, name, seed=seed, epochs=1, batch_size=256)
        return torch.nn.utils.parameters_to_vector(model.network.parameters())

    first = weights(1)
    assert torch.equal(first, weights(1))
    assert not torch.equal(first, weights(2))


@every
def test_it_gives_the_same_lists_after_saving(models, tmp_path, device, name):
    retriever = planted.retriever_of(models(name, device))
    request = Request(planted.lists([[], ["t1-1"], ["t2-1", "unknown", "t3-3"]]), pa.array(["u0", "u1", None]))

    retriever.save(tmp_path / "saved")

    assert Retriever.load(tmp_path / "saved", device).recommend(request) == retriever.recommend(request)


@every
def test_no_known_click_gets_the_priors_list(models, device, name):
    model = models(name, device)
    retriever = planted.retriever_of(model, k=3, item_stats=planted.item_stats_of(model.vocabulary, clicks=range(60)))

    empty, unknown, mixed, known = planted.recommend(retriever, [], ["new"], ["t0-1", "new"], ["t0-1"])

    prior = model.network.log_prior() if model.settings.has_own_prior else torch.arange(60)
    assert empty == unknown == [planted.ITEMS[item] for item in prior.topk(3).indices]
    assert mixed == known


@learned
def test_it_keeps_its_scores_in_the_next_days_vocabulary_and_is_fine_tuned_there(models, tmp_path, device, name):
    model, corpus = models(name, device), planted.corpus_of(tmp_path)
    grown = planted.vocabulary_of(["a0-1", *planted.ITEMS], with_features=True)
    if len(model.vocabulary.users):
        grown = replace(grown, users=pa.array(["a", *model.vocabulary.users.to_pylist()]))

    def scores(scored):
        answer = planted.retriever_of(scored, k=61).recommend(
            Request(planted.lists([["t1-1", "t1-2"]]), pa.array(["u1"]))
        )
        found = dict(zip(answer["items"][0].as_py(), answer["scores"][0].as_py(), strict=True))
        return {item: score for item, score in found.items() if item != "a0-1"}

    carried = model.carried_to(grown)

    assert scores(carried) == pytest.approx(scores(model), abs=1e-4)
    assert fine_tune(carried, corpus, 4, 0, "fine-tuning").curve
    assert planted.share_in_taste(carried) > 0.9


@pytest.mark.parametrize("name", ["u2u", "multi-clrec"])
def test_similar_users_are_the_nearest_others_by_cosine(models, device, name):
    model, histories = models(name, device), planted.lists([*planted.histories(users=36, length=3), [], ["unknown"]])
    users = pa.table({"user_id": [str(user) for user in range(38)], "items": histories})

    found = pa.concat_tables(similar_users(planted.retriever_of(model), [users[:20], users[20:]], 4)).to_pylist()

    vectors = user_directions(
        model.network.user_vectors(
            Queries.of(Request(histories[:36]), model.vocabulary, device, ListRule(5, True)).clicks.recent(8)
        )
    )
    cosines = (vectors @ vectors.T).fill_diagonal_(-2)
    assert [row["user_id"] for row in found] == [str(user) for user in range(36)]
    for user, row in enumerate(found):
        assert row["scores"] == pytest.approx(cosines[user].topk(4).values.tolist(), abs=1e-5)
        assert {int(other) % 6 for other in row["items"]} == {user % 6}
