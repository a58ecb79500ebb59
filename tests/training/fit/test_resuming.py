"""A training that is stopped goes on to the weights that it would have had."""

import pytest
import torch

import contract
import planted
from evenhand.training.data.shards import Selection
from evenhand.training.devices import named_device
from evenhand.training.errors import TrainingError
from evenhand.training.fit.checkpoints import Checkpoints
from evenhand.training.fit.trainer import train
from evenhand.training.recipes.model import Model


def attempt(folder, name, device, checkpoints=None, stop_after=None):
    """The weights and the curve, and the number of steps that this attempt made."""
    settings, corpus = planted.settings_of(**contract.ENTRIES[name], epochs=2), planted.corpus_of(folder)
    model = Model.untrained(settings, planted.vocabulary_of(with_features=True), device)
    after_step, steps = model.network.after_step, []

    def counted():
        after_step()
        steps.append(None)
        if len(steps) == stop_after:
            raise KeyboardInterrupt

    model.network.after_step = counted
    curve = train(model, corpus, corpus.examples(model, Selection()), checkpoints=checkpoints)
    return model.network.state_dict(), curve, len(steps)


@pytest.mark.parametrize("name", ["multi-clrec", "clrec-cached", "sasrec", "mp2", "pretrained cfm", "impressions"])
@pytest.mark.parametrize("large", [False, True], ids=["whole tables", "by row"])
def test_it_resumes_to_the_same_weights_and_curve(tmp_path, monkeypatch, device, name, large):
    if large:
        monkeypatch.setattr("evenhand.training.nn.lookups.LARGE", 10)
        monkeypatch.setattr("evenhand.training.nn.losses.preference.LARGE", 10)
    weights, curve, steps = attempt(tmp_path, name, device)
    checkpoints = Checkpoints(tmp_path / "checkpoints", 0)
    with pytest.raises(KeyboardInterrupt):
        attempt(tmp_path, name, device, checkpoints, stop_after=steps * 2 // 3)

    resumed, resumed_curve, more = attempt(tmp_path, name, device, checkpoints)

    # A GPU adds up in no fixed order.
    torch.testing.assert_close(resumed, weights, rtol=0, atol=0.05 * (device.type == "cuda"))
    assert resumed_curve == curve or device.type == "cuda"
    assert 0 < more < steps / 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_cuda_where_there_is_none_is_an_error():
    with pytest.raises(TrainingError, match=r"1 GPU\(s\) were asked for, and PyTorch finds 0"):
        named_device("cuda")
    assert named_device("auto", 2) == planted.CPU
