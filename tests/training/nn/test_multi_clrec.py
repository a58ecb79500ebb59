import pytest
import torch

import planted
from evenhand.training.data.vocabulary import NONE
from evenhand.training.nn.encoders.intentions import imbalance
from planted import START, gradient, network_of, random_batch, settings_of


def multi(**changes):
    return network_of(settings_of("multi-clrec", encoder={"count": 5, "served": 2, "auxiliary": 1}, **changes))


def test_the_trained_vector_is_the_chosen_intentions_and_the_chooser_still_learns():
    network, batch = multi(), random_batch()
    vectors, weights = network.encoder.weighed(batch.history, network.items)

    users, _ = network.encoder.learn(batch, network.items)

    assert torch.equal(users[:, 0], vectors[torch.arange(64), weights.argmax(dim=1)])
    assert gradient(users[:, 0, 0].sum(), network.encoder.chooser.weight).any()


def test_the_likeliest_intentions_are_served():
    network, history = multi(), random_batch().history
    vectors, weights = network.encoder.weighed(history, network.items)

    served = network.encoder(history, network.items)

    for row in range(64):
        assert torch.equal(served[row], vectors[row, weights[row].argsort(descending=True)[:2]])


@pytest.mark.parametrize("room", [3, 200])
def test_an_evicted_item_lands_in_exactly_its_own_intentions_queue(room):
    network = multi(negatives={"count": 128, "per_intention": room})
    batches = [random_batch(seed) for seed in range(5)]
    for batch in batches:
        negatives = network.negatives(batch, network.items)

    def route(items):
        return network.encoder.log_routing(items, network.items).argmax(dim=1)

    evicted = torch.cat([batch.target for batch in batches[:3]])
    for intention, queue in enumerate(network.negatives.secondary.tolist()):
        expected = evicted[route(evicted) == intention].tolist()[-room:]
        assert sorted(item for item in queue if item != NONE) == sorted(expected)
    assert torch.equal(negatives.pools[1].groups, route(batches[-1].target))


def test_items_are_routed_by_their_category_alone_or_by_their_vector_if_they_have_none():
    def distinct_routings(network):
        routing = network.encoder.log_routing(torch.arange(60), network.items)
        return len(routing.round(decimals=3).unique(dim=0))

    assert distinct_routings(multi()) == planted.TASTES
    assert distinct_routings(network_of(settings_of("multi-clrec"), planted.vocabulary_of())) == 60


def test_balance_is_zero_for_even_use_and_positive_under_collapse():
    assert imbalance(torch.eye(4)) == pytest.approx(0, abs=1e-6)
    assert 1 < imbalance(torch.eye(4)[[0, 0, 0, 0]]) < torch.inf


def test_the_loss_is_the_sum_of_the_main_sharp_align_and_balance_terms():
    network, batch = multi(negatives={"count": 64}), random_batch(1)
    network.loss(random_batch(0), START)

    loss = network.loss(batch, START)

    vectors, weights = network.encoder.weighed(batch.history, network.items)
    routing = network.encoder.log_routing(batch.target, network.items).exp()
    items, expected = network.item_vectors(torch.arange(60)), (0.2 * (0.2 / routing.mean(dim=0)).log()).sum()
    for row, target in enumerate(batch.target):
        own = routing[row].argmax()
        queue = network.negatives.secondary[own]
        scores = items @ vectors[row, weights[row].argmax()] / 0.1
        main = scores[torch.cat([batch.target, queue[queue != NONE]])].logsumexp(0) - scores[target]
        align = -(vectors[row] @ items[target] / 0.1).log_softmax(0)[own]
        expected = expected + (main - routing[row, own].log() + align) / 64
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4)


def test_the_number_of_intentions_suits_the_first_catalogue_and_stays_as_it_grows(tmp_path):
    model = planted.trained(tmp_path, settings_of("multi-clrec", epochs=1), vocabulary=planted.vocabulary_of())

    carried = model.carried_to(planted.vocabulary_of([f"t0-{item}" for item in range(200)]))

    assert model.network.encoder.count == carried.network.encoder.count == 7
