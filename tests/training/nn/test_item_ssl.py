import pyarrow as pa
import pytest
import torch

import planted
from evenhand.training.data.vocabulary import Vocabulary
from planted import START, gradient, network_of, random_batch, settings_of

ID, A, B = 0, 1, 2


def with_fields(count):
    """The id and `count` - 1 features."""
    features = [[[f"{item * place % 7}"] for place in range(1, count)] for item in range(60)]
    catalogue = pa.table({"item_id": planted.ITEMS, "features": features})
    return Vocabulary.build(pa.array(planted.ITEMS), catalogue, list("abcde")[: count - 1])


def splits(recipe, fields, mutual_information=None):
    (task,) = network_of(settings_of(recipe), with_fields(fields), mutual_information=mutual_information).tasks
    return torch.stack([task.split() for _ in range(2000)])


@pytest.mark.parametrize("recipe", ["ssl-rfm", "ssl-cfm"])
@pytest.mark.parametrize("fields", [2, 3, 6])
def test_neither_view_is_empty_and_every_field_appears_in_both(recipe, fields):
    shown = splits(recipe, fields)

    assert shown.any(dim=1).all()
    assert (~shown).any(dim=1).all()
    assert shown.any(dim=0).all()
    assert (~shown).any(dim=0).all()


def test_a_view_depends_on_the_fields_that_it_shows_and_on_no_other():
    network = network_of(settings_of("ssl-rfm"))
    tower, shown = network.items, torch.tensor([False, True, False])
    is_taste = torch.tensor(
        [value.startswith("taste") for value in planted.vocabulary_of(with_features=True).values.to_pylist()]
    )

    first, second = (network.tasks[0].view(tower, torch.arange(60), mask)[:, 0].sum() for mask in (shown, ~shown))

    assert not gradient(first, tower.ids).any()
    assert gradient(second, tower.ids).any(dim=1).all()
    assert is_taste[gradient(first, tower.values).any(dim=1)].unique().tolist() == [True]
    assert is_taste[gradient(second, tower.values).any(dim=1)].unique().tolist() == [False]


def test_copies_stay_together_under_correlated_masking_and_are_parted_by_random_masking():
    copies = {("a", "b"): 0.69, ("b", "a"): 0.69}
    correlated, random = (splits(recipe, 6, copies) for recipe in ("ssl-cfm", "ssl-rfm"))

    assert (random[:, A] != random[:, B]).float().mean() == pytest.approx(0.6, abs=0.04)
    # Either as anchor takes the other along. The other four anchors pick three of five at random, parting them in 0.6.
    assert (correlated[:, A] != correlated[:, B]).float().mean() == pytest.approx(4 / 6 * 0.6, abs=0.04)
    assert (correlated.sum(dim=1) == 4).all()


def test_an_anchor_always_takes_its_copy_along(monkeypatch):
    monkeypatch.setattr(torch, "randint", lambda *args, **kwargs: torch.tensor([A]))

    shown = splits("ssl-cfm", 6, {("a", "b"): 1e-6, ("b", "a"): 1e-6})

    assert shown[:, [A, B]].all()
    assert shown[:, ID].float().mean() == pytest.approx(0.5, abs=0.04)


def test_draws_are_distinct_and_uniform_however_skewed_the_clicks():
    (task,) = network_of(
        settings_of("ssl-rfm", tasks=[{"kind": "ssl-rfm", "items": 7}]), counts=[10**6] + [0] * 59
    ).tasks

    draws = torch.stack([task.draw(60) for _ in range(6000)])

    assert all(len(set(row)) == 7 for row in draws.tolist())
    assert draws.flatten().bincount().tolist() == pytest.approx([700] * 60, abs=100)


def test_dropout_thins_a_field_of_several_values_and_never_empties_a_field():
    network = network_of(settings_of("ssl-rfm"))
    tower = network.items

    shares = network.tasks[0].thinned(tower.shares.repeat(100, 1), tower.membership)

    assert (shares @ tower.membership == 1).all()
    assert (shares[:, 1] == 0).float().mean() == pytest.approx(0.3 * 0.7, abs=0.02)


@pytest.mark.parametrize("weight", [0, 0.3])
def test_an_item_that_was_never_clicked_learns_only_through_self_supervision(weight):
    network = network_of(settings_of("ssl-cfm", tasks=[{"kind": "ssl-cfm", "weight": weight}]), counts=[1] * 59 + [0])

    loss = network.loss(random_batch(items=range(59)), START)

    assert gradient(loss, network.items.ids)[59].any() == (weight > 0)


def test_pretraining_reaches_unclicked_items_and_fine_tuning_has_the_plain_loss(tmp_path, device):
    settings = settings_of("ssl-rfm", tasks=[{"kind": "ssl-rfm", "pretrain_epochs": 30}])
    vocabulary = planted.vocabulary_of([*planted.ITEMS, "t5-99"], with_features=True)

    model = planted.trained(tmp_path, settings, device, vocabulary)

    assert model.network.items.ids[-1].any()
    plain = network_of(settings_of("clrec-batch"), vocabulary)
    plain.load_state_dict(model.network.state_dict(), strict=False)
    assert model.network.cpu().loss(random_batch(), START).item() == pytest.approx(
        plain.loss(random_batch(), START).item()
    )
