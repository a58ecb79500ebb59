"""The shortcuts of a training step give what the plain way gives."""

import pytest
import torch

import contract
import planted
from evenhand.training.devices import mixed_precision
from evenhand.training.fit.optimiser import Optimiser
from evenhand.training.nn.losses.softmax import log_partition


def test_the_softmax_in_bfloat16_is_close_to_the_exact_one(device):
    torch.manual_seed(0)
    queries, keys = (torch.nn.functional.normalize(torch.randn(rows, 64, device=device)) for rows in (256, 1024))
    inputs, offsets = ((10 * queries).requires_grad_(), keys.requires_grad_()), 15 + torch.randn(1024, device=device)
    exact = (inputs[0] @ keys.T + offsets).logsumexp(dim=1)

    with mixed_precision(True):
        rounded = log_partition(*inputs, offsets)

    assert rounded.dtype == torch.float32
    assert 0 < (rounded - exact).abs().max() < 0.03
    for found, expected in zip(*(torch.autograd.grad(total.sum(), inputs) for total in (rounded, exact)), strict=True):
        assert (found - expected).norm() < 0.03 * expected.norm()


def test_a_rarely_used_row_moves_as_far_by_row_as_under_plain_adam_and_no_other_row_moves(monkeypatch):
    monkeypatch.setattr("evenhand.training.nn.lookups.LARGE", 3)

    def moved(by_row):
        table = torch.nn.Embedding.from_pretrained(torch.zeros(3, 2), freeze=False, sparse=True)
        optimiser = Optimiser(table, torch.tensor(0.01), 0, by_row)
        for step in range(400):
            table(torch.tensor([0, 1, 1] if step in (200, 300) else [0])).sum().backward()
            optimiser.step()
        return table.weight.detach()

    torch.testing.assert_close(moved(True), moved(False), rtol=0.05, atol=0)
    assert moved(True)[1, 0] < -0.1


@pytest.mark.parametrize("name", ["clrec-queue", "sasrec", "ssl-cfm", "mp2", "bpr", "impressions", "own"])
def test_recipes_learn_with_their_tables_updated_by_row(tmp_path, monkeypatch, name):
    monkeypatch.setattr("evenhand.training.nn.lookups.LARGE", 10)
    monkeypatch.setattr("evenhand.training.nn.losses.preference.LARGE", 10)

    assert planted.share_in_taste(contract.trained(tmp_path, name)) > 0.9


@pytest.mark.parametrize("by_row", [False, True])
def test_weight_decay_reaches_only_the_rows_that_a_step_used(device, monkeypatch, by_row):
    monkeypatch.setattr("evenhand.training.nn.lookups.LARGE", 3)
    table = torch.nn.Embedding.from_pretrained(torch.ones(3, 2, device=device), freeze=False, sparse=by_row)
    optimiser = Optimiser(table, torch.tensor(0.01, device=device), 0.1, by_row)

    for _ in range(50):
        (-1e-6 * table(torch.tensor([0], device=device)).sum()).backward()
        optimiser.step()

    assert table.weight[0].max() < 0.9
    assert (table.weight[1:] == 1).all()
