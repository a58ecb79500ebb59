import numpy as np
import pytest
import torch

import planted
from evenhand.training.data.vocabulary import NONE
from evenhand.training.errors import TrainingError
from evenhand.training.fit.fine_tuning import fine_tune


def vector(model, item):
    index = model.vocabulary.ids.to_pylist().index(item)
    return model.network.item_vectors(torch.tensor([index], device=model.device))[0]


def test_vectors_carry_over_by_id_and_the_queue_does_not(tmp_path, device):
    old = planted.trained(tmp_path, planted.settings_of("auto"), device, planted.vocabulary_of(with_features=True))

    new = old.carried_to(planted.vocabulary_of(["a0-1", *planted.ITEMS[7:]], with_features=True))

    for item in planted.ITEMS[7:]:
        torch.testing.assert_close(vector(new, item), vector(old, item))
    assert (old.network.negatives.queue.entries != NONE).all()
    assert (new.network.negatives.queue.entries == NONE).all()


def test_an_item_that_was_never_clicked_is_found_from_its_features(tmp_path, device):
    vocabulary = planted.vocabulary_of([*planted.ITEMS, "t2-99"], with_features=True)
    model = planted.trained(tmp_path, planted.settings_of("clrec-queue"), device, vocabulary)

    fan, other = planted.recommend(planted.retriever_of(model, k=9), ["t2-0", "t2-1"], ["t4-0", "t4-1"])

    assert "t2-99" in fan
    assert "t2-99" not in other[:8]  # the ninth is of another taste in any case
    assert not model.network.items.ids[vocabulary.ids.to_pylist().index("t2-99")].any()


def test_it_learns_items_that_appear_in_the_holdout(tmp_path, device):
    judged = planted.trained(tmp_path, planted.settings_of("auto", catch_up_epochs=5), device, planted.vocabulary_of())
    fresh = [f"t{taste}-99" for taste in range(planted.TASTES)]
    later = [[*clicks, f"{planted.taste_of(clicks[0])}-99"] for clicks in planted.histories(users=900, length=3)]
    served = judged.carried_to(planted.vocabulary_of([*planted.ITEMS, *fresh]))

    outcome = fine_tune(served, planted.corpus_of(tmp_path, later), 3, 0, "fine-tuning")

    assert outcome.metrics["catch_up_mrr_after"] > 2 * outcome.metrics["catch_up_mrr_before"]
    answer = planted.recommend(planted.retriever_of(served, k=9), ["t3-0", "t3-1"])[0]
    assert set(answer) & set(fresh) == {"t3-99"}


@pytest.mark.parametrize(("recipe", "measure"), [("sampled-softmax", "reciprocal rank"), ("ranknet", "share of pairs")])
def test_it_fails_when_the_users_left_out_are_served_worse(tmp_path, recipe, measure):
    model = planted.trained(
        tmp_path, planted.settings_of(recipe, catch_up_epochs=15), vocabulary=planted.vocabulary_of()
    )
    rng = np.random.default_rng(0)
    # All but every twentieth user, who is left out, turn to random items.
    later = [
        clicks if user % 20 == 0 else [*clicks[:3], *rng.choice(planted.ITEMS, 3)]
        for user, clicks in enumerate(planted.histories(users=1200))
    ]

    with pytest.raises(TrainingError, match=f"made the model worse: on 60 users.*{measure}"):
        fine_tune(model, planted.corpus_of(tmp_path, later), 3, 0, "fine-tuning")


@pytest.mark.parametrize("recipe", ["bpr", "ranknet", "neumf"])
def test_the_pair_recipes_keep_the_vectors_of_items_that_were_quiet(tmp_path, device, recipe):
    quiet = [f"t0-{n}" for n in range(100, 110)]
    vocabulary = planted.vocabulary_of([*planted.ITEMS, *quiet])
    model = planted.trained(tmp_path, planted.settings_of(recipe, catch_up_epochs=3), device, vocabulary)
    rows, table = [vocabulary.ids.to_pylist().index(item) for item in quiet], model.network.items.ids
    table.data[rows] = 0.1

    fine_tune(model, planted.corpus_of(tmp_path), 3, 0, "fine-tuning")

    assert model.settings.weight_decay > 0
    assert (table[rows] == 0.1).all()
