"""SASRec's encoder, and the self-supervision of seq2seq, u2u and CCL4Rec."""

import pytest
import torch

import planted
from evenhand.training.data.batches import Batch, Futures, Windows
from evenhand.training.data.queries import Queries, Request
from evenhand.training.data.vocabulary import NONE
from evenhand.training.nn.encoders.encoder import user_directions
from evenhand.training.nn.tasks import Encoded
from evenhand.training.nn.tasks.ccl4rec import ordering_loss
from evenhand.training.nn.tasks.seq2seq import agreement_loss
from evenhand.training.nn.tasks.u2u import halves
from evenhand.training.settings.lists import ListRule
from planted import START, gradient, network_of, padded, random_batch, settings_of


def at_every_place(network, row):
    places = torch.arange(len(row))
    return network.encoder.learn(Windows(torch.tensor([row]), places, places, places), network.items)[0]


def test_a_later_click_changes_no_earlier_output_of_sasrec():
    network = network_of(settings_of("sasrec")).eval()

    before, after = (at_every_place(network, [NONE, 1, 2, 3, changed, 5, 6, 7]) for changed in (4, 40))

    assert torch.equal(before[:4], after[:4])
    assert (before[4:] != after[4:]).any(dim=2).all()


def test_a_user_packed_after_another_gets_the_vectors_that_serving_gives():
    network = network_of(settings_of("sasrec")).eval()

    packed = at_every_place(network, [7, 8, 9, NONE, 1, 2, 3, 4])

    torch.testing.assert_close(packed[[6, 2, 4]], network.encoder(padded([[1, 2, 3], [7, 8, 9], [1]]), network.items))


@pytest.mark.parametrize("recipe", ["clrec-batch", "sasrec", "seq2seq", "multi-clrec", "ccl4rec"])
def test_a_users_vectors_do_not_depend_on_the_others_in_the_batch(recipe):
    network, history = network_of(settings_of(recipe)).eval(), random_batch().history

    one_by_one = torch.cat([network.user_vectors(row[None]) for row in history])

    torch.testing.assert_close(network.user_vectors(history), one_by_one, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("share", "counted"), [(0, 0), (0.3, 4), (0.5, 7), (1, 15)])
def test_seq2seq_trains_exactly_its_share_of_the_intents_that_agree_best(share, counted):
    past, future = torch.randn(5, 3, 4, requires_grad=True), torch.randn(5, 3, 4)

    loss = agreement_loss(past, future, share)

    each = -(past.flatten(0, 1) @ future.flatten(0, 1).T).log_softmax(dim=1).diagonal()
    assert loss.item() == pytest.approx(sum(sorted(each.tolist())[:counted]) / 5, rel=1e-5)
    assert gradient(loss, past).any(dim=2).sum() == counted


def test_each_intent_of_the_past_answers_to_the_same_intent_of_the_future():
    past = torch.randn(5, 3, 16)

    assert agreement_loss(past, past, 1) < 0.5 < 5 < agreement_loss(past, past[:, [1, 2, 0]], 1)


def test_with_no_share_seq2seq_has_the_item_loss_of_its_best_intent():
    network, batch = network_of(settings_of("seq2seq", tasks=[{"kind": "seq2seq", "share": 0}])).eval(), random_batch()

    loss = network.loss(Futures(**vars(batch), future=random_batch(1).history), START)

    scores = network.user_vectors(batch.history) @ network.item_vectors(batch.target).T
    expected = [row.logsumexp((0, 1)) - row[:, own].max() for own, row in enumerate(scores)]
    assert loss.item() == pytest.approx(sum(expected).item() / 64, rel=1e-5)


def test_the_halves_partition_the_history_in_order():
    history = random_batch().history

    for whole, *parts in zip(history.tolist(), *(half.tolist() for half in halves(history)), strict=True):
        clicks, first, second = ([item for item in row if item != NONE] for row in (whole, *parts))
        assert sorted(first + second) == sorted(clicks)
        assert len(first) == len(clicks) // 2
        assert parts == padded([item for item in clicks if item in part] for part in parts).tolist()


def test_u2u_skips_short_histories_and_other_rows_of_the_same_user():
    network = network_of(settings_of("u2u"))

    def loss(rows, users):
        batch = Batch(padded(rows), torch.zeros(len(rows), dtype=torch.long), torch.tensor(users))
        return network.tasks[0](Encoded(batch, None, network.encoder, network.items), START).item()

    assert loss([[1, 2], [1, 2], [3], []], [0, 0, 1, 2]) == 0
    assert loss([[1, 2], [1, 2], [3], []], [0, 1, 2, 3]) > 0.5


def test_after_u2u_an_unseen_users_halves_find_each_other(tmp_path, device):
    model = planted.trained(tmp_path, settings_of("u2u"), device, planted.vocabulary_of())
    matches = []
    for seed in range(1, 21):
        unseen = Queries.of(
            Request(planted.lists(planted.histories(6, seed=seed))), model.vocabulary, device, ListRule(5, True)
        ).clicks
        first, second = (user_directions(model.network.user_vectors(half)) for half in halves(unseen.recent(8)))
        matches += ((first @ second.T).argmax(dim=1).cpu() == torch.arange(6)).tolist()

    assert sum(matches) / len(matches) > 0.9  # 1 in 6 by chance


def views(sign=1, progress=0.5):
    """Of histories whose clicks matter as much as their item's index, with substitutes 50 to 59 likewise."""
    (task,) = network_of(settings_of("ccl4rec")).tasks
    history, substitutes = random_batch(size=400, items=range(52)).history, torch.arange(50, 60)
    importance, relatedness = history / 20, (substitutes / 3).expand(400, -1)
    return history, *task.views(history, substitutes, sign * importance, sign * relatedness, torch.tensor(progress))


def test_a_view_swaps_a_fifth_of_the_clicks_for_items_from_outside_the_history():
    history, swapped, _ = views()

    for row, row_views in zip(history.tolist(), swapped.tolist(), strict=True):
        for view in row_views:
            changes = [(old, new) for old, new in zip(row, view, strict=True) if old != new]
            assert len(changes) == -(-(8 - row.count(NONE)) // 5)
            assert all(old != NONE and new >= 50 and new not in row for old, new in changes)


def test_negative_views_replace_more_important_clicks_than_positive_ones():
    def replaced(sign):
        history, swapped, _ = views(sign)
        return history[:, None].expand_as(swapped)[swapped != history[:, None]].float().mean()

    assert replaced(1) > replaced(-1) + 10


@pytest.mark.parametrize("sign", [-1, 1])
def test_views_grow_harder_as_training_goes_on(sign):
    early, middle, late = (views(sign, progress)[2].mean() for progress in (0.0, 0.5, 1.0))

    assert early < middle < late


def test_the_hinges_want_harder_positives_farther_and_harder_negatives_nearer():
    def loss(distances, hardness):
        return ordering_loss(torch.tensor([distances]), torch.tensor([hardness]), torch.tensor([True]), 0.5).item()

    assert loss([0.4, 0.1, 1.0, 1.3], [2.0, 1, 6, 3]) == 0
    assert loss([0.4, 0.1, 1.0, 1.3], [1.0, 2, 6, 3]) == pytest.approx(0.3 + 0.5 * 0.5)
    assert loss([0.4, 0.1, 1.0, 1.3], [2.0, 1, 3, 6]) == pytest.approx(0.3 + 0.5 * 0.5)
    assert loss([0.4, 0.1, 0.7, 1.3], [2.0, 1, 6, 3]) == pytest.approx(0.2 / 4)


def test_the_importance_weights_learn_through_the_pooling():
    network = network_of(settings_of("ccl4rec"))

    loss = network.loss(random_batch(), START)

    assert gradient(loss, network.encoder.first.weight).any()
    assert gradient(loss, network.encoder.second.weight).any()
