import math

import pytest
import torch

import planted
from evenhand.training.data.batches import Batch
from evenhand.training.data.training_stats import TrainingStats
from evenhand.training.data.vocabulary import NONE
from evenhand.training.nn.losses.softmax import Softmax, log_partition
from evenhand.training.nn.negatives.drawn import Proposal
from evenhand.training.nn.negatives.queues import Queue
from evenhand.training.nn.negatives.sampler import Negatives, Pool
from evenhand.training.nn.unique_items import UniqueItems
from planted import START, gradient, network_of, random_batch, settings_of


def test_repeats_count_and_empty_slots_do_not(device):
    scores = [0.9, 0.4, -0.2]
    queued = UniqueItems.of(torch.tensor([NONE, NONE, 1, 2, 1, 0, 1], device=device))
    vectors, target = torch.tensor(scores, device=device)[:, None], torch.tensor([1], device=device)
    negatives = Negatives(target, vectors[target], (Pool(queued.items, vectors[queued.items], queued.copies),))

    loss = Softmax(1, 3).to(device)(torch.ones(1, 1, 1, device=device), negatives)

    weights = [math.exp(score) for score in scores]
    assert loss.item() == pytest.approx(-math.log(weights[1] / (weights[0] + 3 * weights[1] + weights[2])), rel=1e-5)


def test_the_log_partition_has_the_gradient_of_its_values():
    queries, keys = (torch.randn(size, 3, dtype=torch.float64, requires_grad=True) for size in (4, 5))

    assert torch.autograd.gradcheck(log_partition, (queries, keys, torch.randn(5, dtype=torch.float64)))


def test_each_row_is_scored_against_its_own_groups_negatives(device):
    users, vectors = torch.randn(7, 2, 3, device=device), torch.randn(4, 5, 3, device=device)
    groups, slots = torch.tensor([3, 0, 3, 3, 1, 0, 3], device=device), torch.ones(4, 5, device=device)

    scores = Pool(slots, vectors, slots, groups).scores(users)

    torch.testing.assert_close(scores, torch.stack([users[row] @ vectors[groups[row]].T for row in range(7)]))


def test_the_queue_is_first_in_first_out_and_ignores_evaluation():
    queue = Queue(torch.full((4,), NONE))
    for targets in [1, 1], [2, 1], [3, 3]:
        queue.push(torch.tensor(targets))
    assert queue.entries.tolist() == [2, 1, 3, 3]

    queue.push(torch.tensor([7]))
    assert queue.eval().push(torch.tensor([9, 9])).tolist() == [3, 7, 9, 9]
    assert queue.state_dict()["entries"].tolist() == [1, 3, 3, 7]


def losses(recipe, **changes):
    network = network_of(settings_of(recipe, **changes))
    return [network.loss(random_batch(seed, size), START).item() for seed, size in enumerate([64, 64, 64, 20, 64])]


def test_a_queue_of_one_batch_gives_the_in_batch_loss():
    assert losses("clrec-queue", negatives={"count": 64})[:3] == pytest.approx(losses("clrec-batch")[:3])


def test_with_the_item_tower_frozen_the_cache_gives_the_queues_loss():
    assert losses("clrec-cached") == pytest.approx(losses("clrec-queue"))
    assert losses("clrec-queue")[1] > losses("clrec-batch")[1]


@pytest.mark.parametrize(("recipe", "is_pushed"), [("clrec-queue", True), ("clrec-cached", False)])
def test_an_item_found_only_among_earlier_targets_gets_gradient_from_the_queue_alone(recipe, is_pushed):
    network = network_of(settings_of(recipe))
    network.loss(Batch(planted.padded([[1]]), torch.tensor([59]), torch.tensor([0])), START)
    batch = random_batch(items=range(50))

    moved = gradient(network.loss(batch, START), network.items.ids).any(dim=1)

    assert moved[59] == is_pushed
    assert moved[batch.target].all()


def test_draws_follow_the_weights_and_never_take_a_weight_of_zero(device):
    torch.manual_seed(0)
    proposal = Proposal(5).to(device)
    proposal.weigh(torch.tensor([0, 6, 0, 2, 0], device=device))

    counts = proposal.draw(20_000).bincount(minlength=5).tolist()

    assert counts[0] == counts[2] == counts[4] == 0
    assert counts[1] / 20_000 == pytest.approx(0.75, abs=0.01)


def test_inverse_propensity_weights_are_clipped_and_have_mean_one():
    network = network_of(settings_of("ipw", loss={"clip": 2}), planted.vocabulary_of(["a", "b", "c"]))
    counts = torch.tensor([80, 19, 1])

    network.prepare(TrainingStats(counts, counts, 1))

    clipped = [100 / 3 / 80, 100 / 3 / 19, 2]
    mean = (80 * clipped[0] + 19 * clipped[1] + 2) / 100
    assert network.objective.weights.tolist() == pytest.approx([weight / mean for weight in clipped], rel=1e-5)
