"""The papers' claims about each loss, on a problem small enough to solve by hand."""

import math

import pytest
import torch
from torch import nn

import planted
from evenhand.training.examples import Batch
from evenhand.training.losses import contrastive_loss
from evenhand.training.negatives import Proposal, Queue
from evenhand.training.recipes import build_recipe
from evenhand.training.tally import Tally
from evenhand.training.vocabulary import NONE

CLICK_CHANCES = torch.tensor([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4]])  # two equally likely contexts
POPULARITY = torch.tensor([0.6, 0.15, 0.25])


def toy_optimum(settings, steps=2000):
    """The scores [2, 3] that the recipe's own loss and negatives reach when its towers are a free table."""
    torch.manual_seed(0)
    recipe = build_recipe(settings, planted.vocabulary_of(["a", "b", "c"]))
    recipe.prepare(POPULARITY * 100, POPULARITY * 100)
    table = nn.Parameter(torch.zeros(2, 3))
    recipe.user_vectors = lambda history: table[history[:, -1:]]
    recipe.item_vectors = lambda items: torch.eye(3)[items]
    optimiser = torch.optim.Adam([table], lr=0.02)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in range(steps):
        contexts = torch.randint(2, (settings.batch_size,))
        batch = Batch(contexts[:, None], CLICK_CHANCES[contexts].multinomial(1)[:, 0], contexts)
        optimiser.zero_grad()
        recipe.loss(batch, torch.tensor(0.0)).backward()
        optimiser.step()
        schedule.step()
    return table.detach()


def test_clrec_learns_the_click_chance_over_the_propensity():
    scores = toy_optimum(planted.settings_of("clrec-queue", batch_size=256, negative_count=512))

    expected = torch.tensor([[0.402, 0.460, 0.138], [0.269, 0.215, 0.516]])
    torch.testing.assert_close(scores.softmax(dim=1), expected, atol=0.02, rtol=0)


@pytest.mark.parametrize("negatives", [15, 200])
def test_sampled_softmax_learns_the_click_chance_itself(negatives):
    scores = toy_optimum(planted.settings_of("sampled-softmax", batch_size=256, negative_count=negatives))

    torch.testing.assert_close(scores.softmax(dim=1), CLICK_CHANCES, atol=0.02, rtol=0)


def test_repeats_count_and_empty_slots_do_not(device):
    scores = [0.9, 0.4, -0.2]
    queued = Tally.of(torch.tensor([NONE, NONE, 1, 2, 1, 0, 1], device=device))
    candidates = torch.tensor(scores, device=device)[queued.items, None]

    loss = contrastive_loss(torch.ones(1, 1, device=device), candidates, queued.copies, queued.places[-1:])

    weights = [math.exp(score) for score in scores]
    assert loss.item() == pytest.approx(-math.log(weights[1] / (weights[0] + 3 * weights[1] + weights[2])), rel=1e-5)


def test_the_queue_is_first_in_first_out_and_ignores_evaluation():
    queue = Queue(4)
    for targets in [1, 1], [2, 1], [3, 3]:
        queue.push(torch.tensor(targets))
    assert queue.items.tolist() == [2, 1, 3, 3]

    queue.push(torch.tensor([7]))
    assert queue.eval().push(torch.tensor([9, 9])).tolist() == [3, 7, 9, 9]
    assert queue.state_dict()["items"].tolist() == [1, 3, 3, 7]


def test_draws_follow_the_weights_and_never_take_a_weight_of_zero(device):
    torch.manual_seed(0)
    proposal = Proposal(5).to(device)
    proposal.weigh(torch.tensor([0, 6, 0, 2, 0], device=device))

    counts = proposal.draw(20_000).bincount(minlength=5).tolist()

    assert counts[0] == counts[2] == counts[4] == 0
    assert counts[1] / 20_000 == pytest.approx(0.75, abs=0.01)
