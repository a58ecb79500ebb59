import pytest
import torch

import planted
from evenhand.training.data.shards import Selection
from evenhand.training.errors import TrainingError
from evenhand.training.fit.trainer import train
from evenhand.training.recipes.model import Model

STEPS_A_PASS = 29


def ready(folder, device, recipe):
    corpus, model = (
        planted.corpus_of(folder),
        Model.untrained(planted.settings_of(recipe), planted.vocabulary_of(), device),
    )
    return model, corpus, corpus.examples(model, Selection())


def test_a_loss_that_turns_nan_fails_with_its_step(tmp_path, device):
    model, *data = ready(tmp_path, device, "clrec-queue")
    sound_loss = model.network.loss
    model.network.loss = lambda batch, progress: sound_loss(batch, progress) / (progress * 4 * STEPS_A_PASS < 21.5)

    with pytest.raises(TrainingError, match="loss is inf at step 23"):
        train(model, *data)


def test_the_loss_curve_falls_and_ends_at_the_last_step(tmp_path, device):
    curve = train(*ready(tmp_path, device, "sampled-softmax"))

    assert curve[-1][0] == 4 * STEPS_A_PASS
    assert curve[-1][1] < curve[0][1] - 1


def test_a_callback_sees_the_model_without_dropout_and_can_end_training(tmp_path, device):
    model, *data = ready(tmp_path, device, "clrec-batch")
    calls = []

    def after_epoch(done, planned):
        calls.append((done, planned, model.network.training))
        return done < 2

    assert train(model, *data, after_epoch)[-1][0] == 2 * STEPS_A_PASS
    assert calls == [(1, 4, False), (2, 4, False)]


@pytest.mark.parametrize(
    "entry",
    [
        {"recipe": "clrec-queue"},
        {"recipe": "clrec-cached"},
        {"recipe": "mp2"},
        {"recipe": "bpr"},
        {"recipe": "auto", "negatives": "impressions", "loss": "pointwise"},
        {"recipe": "clrec-batch", "encoder": {"self_attention": True}},
        {"recipe": "clrec-batch", "encoder": {"kind": "transformer", "dropout": 0, "layer_dropout": 0}},
        {"recipe": "seq2seq", "encoder": {"dropout": 0, "layer_dropout": 0}},
        {"recipe": "multi-clrec"},
    ],
    ids=lambda entry: entry["recipe"],
)
@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_trains_to_the_weights_that_the_cpu_does(tmp_path, entry):
    """It compares the recorded, padded step with the CPU's eager, merged one."""
    device, settings = torch.device("cuda"), planted.settings_of(**entry, epochs=1)
    here, there = (planted.trained(tmp_path, settings, place) for place in (planted.CPU, device))

    items = torch.arange(60)
    torch.testing.assert_close(
        there.network.item_vectors(items.to(device)).cpu(), here.network.item_vectors(items), atol=0.02, rtol=0
    )
