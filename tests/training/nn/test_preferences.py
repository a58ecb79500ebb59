"""MP2 and its baselines."""

import pytest
import torch
from torch.nn import functional as F

import planted
from evenhand.training.data.batches import Pairs
from evenhand.training.data.queries import Request
from evenhand.training.data.training_stats import TrainingStats
from evenhand.training.fit.stepper import Stepper
from planted import START, gradient, network_of, random_batch, settings_of

LABELS = torch.tensor([[1.0, 0], [1, 1], [0, 0], [1, 0]]).repeat(16, 1)
PAIRS = Pairs(**vars(random_batch()), other=random_batch(1).target, labels=LABELS)
USERS = torch.randn(64, 1, 16, generator=torch.Generator().manual_seed(0), requires_grad=True)  # in place of f


def loss_of(network):
    return network.objective(USERS, network.negatives(PAIRS, network.items))


def learns(loss, tower):
    return any(gradient(loss, weights).any() for weights in tower.parameters() if weights.requires_grad)


def by_hand(tower):
    """The pointwise and the pairwise loss of each row, and the two items' vectors."""
    vectors = torch.stack([tower(PAIRS.target), tower(PAIRS.other)], dim=1)
    scores = (USERS * vectors).sum(dim=2)
    point = F.binary_cross_entropy(scores.sigmoid(), LABELS, reduction="none").sum(dim=1)
    return point, -(scores[:, 0] - scores[:, 1]).sigmoid().log(), vectors


def test_appl_is_neumf_plus_its_weight_times_ranknet():
    neumf, ranknet = (loss_of(network_of(settings_of(recipe))).item() for recipe in ("neumf", "ranknet"))
    point, pair, _ = by_hand(network_of(settings_of("appl")).items)

    assert (neumf, ranknet) == pytest.approx((point.mean().item(), pair.mean().item()), rel=1e-4)
    for weight in 0, 0.4:
        appl = loss_of(network_of(settings_of("appl", loss={"pairwise": weight})))
        assert appl.item() == pytest.approx(neumf + weight * ranknet)


def test_the_slow_tower_starts_as_a_copy_gets_no_gradient_and_follows_the_update_exactly():
    network = network_of(settings_of("mp2", loss={"momentum": 0.9}))
    slow, fast = network.objective.tower, network.items
    assert all(map(torch.equal, slow.parameters(), fast.parameters()))
    expected, stepper = [weights.clone() for weights in slow.parameters()], Stepper(network, network.loss, 3)

    for _ in range(3):
        stepper.step(PAIRS)
        expected = [0.9 * old + 0.1 * new for old, new in zip(expected, fast.parameters(), strict=True)]

    torch.testing.assert_close(list(slow.parameters()), expected)
    assert all(weights.grad is None for weights in slow.parameters())


def test_mp2_weighs_a_row_by_one_while_the_towers_agree_and_less_as_they_part():
    network = network_of(settings_of("mp2"))
    assert loss_of(network).item() == pytest.approx(loss_of(network_of(settings_of("appl"))).item())

    network.objective.tower.ids.add_(0.3 * torch.randn(60, 16))

    (point, _, slow), (_, pair, fast) = by_hand(network.objective.tower), by_hand(network.items)
    weights = (-(fast - slow).abs().mean(dim=2).sum(dim=1)).exp()
    assert weights.max() < 0.8
    assert loss_of(network).item() == pytest.approx((weights * point + pair).mean().item(), rel=1e-4)


def test_without_the_pairwise_term_mp2_trains_the_user_and_no_item():
    network = network_of(settings_of("mp2", loss={"pairwise": 0}))

    assert not learns(loss_of(network), network.items)
    assert gradient(loss_of(network), USERS).any()


def test_a_short_run_lowers_the_momentum_to_a_tenth_of_its_steps():
    network, counts = network_of(settings_of("mp2")), torch.ones(60)
    assert network.objective.momentum == 0.999

    network.prepare(TrainingStats(counts, counts, 200))

    assert 1 / (1 - network.objective.momentum) == pytest.approx(20)


@pytest.mark.parametrize("term", ["pointwise", "pairwise"])
def test_each_tower_of_t3_learns_from_its_own_term_alone(term):
    network = network_of(settings_of("t3", loss={"pointwise": 0, "pairwise": 0, term: 1}))

    assert learns(loss_of(network), network.objective.tower) == (term == "pointwise")
    assert learns(loss_of(network), network.items) == (term == "pairwise")


@pytest.mark.parametrize(("recipe", "matter"), [("bpr", False), ("ranknet", True)])
def test_features_change_the_scores_of_ranknet_and_not_of_bpr(tmp_path, recipe, matter):
    model = planted.trained(tmp_path, settings_of(recipe, epochs=1))
    before = model.network.item_vectors(torch.arange(60))

    model.network.items.values.data.normal_()

    assert torch.equal(model.network.item_vectors(torch.arange(60)), before) != matter


def test_bpr_serves_a_known_user_from_their_vector_and_an_unknown_one_from_their_clicks(tmp_path, device):
    retriever = planted.retriever_of(planted.trained(tmp_path, settings_of("bpr", epochs=8), device), k=3)

    answers = retriever.recommend(
        Request(planted.lists([["t4-0", "t4-1"]] * 2), planted.lists([["u1", "new"]]).flatten())
    )

    assert [set(map(planted.taste_of, items)) for items in answers["items"].to_pylist()] == [{"t1"}, {"t4"}]


def test_sampled_negatives_stand_in_for_pairs_with_the_labels_one_and_zero():
    network = network_of(settings_of("neumf", negatives={"kind": "uniform", "count": 1}))
    negatives = network.negatives(random_batch(), network.items)
    pairs = Pairs(**vars(random_batch()), other=negatives.pools[0].items[:, 0], labels=LABELS[:1].repeat(64, 1))

    sampled = network.objective(network.user_vectors(pairs.history), negatives)

    assert sampled.item() == pytest.approx(network_of(settings_of("neumf")).loss(pairs, START).item())
