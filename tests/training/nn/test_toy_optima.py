"""What each loss converges to, beside the figures that its theory gives."""

import math

import pytest
import torch

import toy
from evenhand.training.data.batches import Pairs

OVER_PROPENSITY = torch.tensor([[0.402, 0.460, 0.138], [0.269, 0.215, 0.516]])


def assert_near(found, expected, tolerance=0.02):
    torch.testing.assert_close(found, torch.as_tensor(expected), atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("clrec-batch", {}),
        ("clrec-queue", {"negatives": {"count": 512}}),
        ("ipw", {"loss": {"clip": None}}),
        ("sampled-softmax", {"negatives": "uniform", "loss": {"debias": 1}}),
    ],
)
def test_clrec_and_inverse_propensity_weighting_share_one_optimum(recipe, changes):
    _, scores = toy.optimum(recipe, **changes)

    assert_near(scores.softmax(dim=1), OVER_PROPENSITY)
    assert scores[0].argmax() != toy.CLICK_CHANCES[0].argmax()


def test_half_debiasing_divides_by_the_root_of_the_propensity():
    _, scores = toy.optimum("clrec-batch", loss={"debias": 0.5})

    assert_near(scores[0].softmax(dim=0), [0.558, 0.319, 0.123])


@pytest.mark.parametrize("negatives", [{"count": 15}, {"count": 200}, {"kind": "uniform", "count": 4}, "batch"])
def test_sampled_softmax_learns_the_click_chance_itself_from_any_proposal(negatives):
    _, scores = toy.optimum("sampled-softmax", negatives=negatives)

    assert_near(scores.softmax(dim=1), toy.CLICK_CHANCES)


@pytest.mark.parametrize("shared", [False, True])
def test_negative_sampling_learns_the_log_ratio_of_clicks_to_draws_with_no_free_constant(shared):
    negatives = {"kind": "popularity", "count": 4, "shared": shared}
    network, scores = toy.optimum("negative-sampling", steps=3000 if shared else 1200, negatives=negatives)

    assert_near(scores[0] + network.objective.offset.item(), [-1.232, -1.099, -2.303], 0.08)


def pairs(first_wins, labelled):
    """Items a and b, each preferred in its share of the rows, and item a with the label 1 in its share."""

    def batch():
        is_first = (torch.arange(100) < 100 * first_wins).long()
        label = (torch.arange(100) < 100 * labelled).float()
        labels = torch.stack([label * is_first, label * (1 - is_first)], dim=1)
        users = torch.zeros(100, dtype=torch.long)
        return Pairs(users[:, None], 1 - is_first, users, is_first, labels)

    return batch


def test_neumf_learns_the_share_of_positive_labels():
    _, scores = toy.optimum("neumf", pairs(first_wins=0.5, labelled=0.7), steps=500)

    assert scores[0, 0].sigmoid() == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("recipe", ["bpr", "ranknet"])
def test_a_pairwise_loss_learns_the_log_odds_of_winning(recipe):
    _, scores = toy.optimum(recipe, pairs(first_wins=0.75, labelled=0), steps=500)

    assert scores[0, 0] - scores[0, 1] == pytest.approx(math.log(3), abs=0.02)
