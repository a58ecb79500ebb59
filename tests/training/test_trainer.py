from collections import Counter

import pytest
import torch

import planted
from evenhand.training.errors import TrainingError
from evenhand.training.examples import Examples
from evenhand.training.model import Model
from evenhand.training.trainer import fit
from evenhand.training.vocabulary import NONE


def test_a_pass_gives_every_click_of_every_shard_once_with_the_clicks_before_it(tmp_path, device):
    sequences = planted.histories(users=40, length=5)
    files = [
        planted.write_shard(tmp_path / "a.parquet", [*sequences[:25], []]),
        planted.write_shard(tmp_path / "b.parquet", sequences[25:], first_user=26),
    ]
    vocabulary = planted.vocabulary_of()
    examples = Examples(files, vocabulary, device, since=1, until=4)

    batches = list(examples.shuffled(batch_size=16, history=2))

    ids = vocabulary.ids.to_pylist()
    found = Counter(
        (tuple(ids[item] for item in history if item != NONE), ids[target])
        for batch in batches
        for history, target in zip(batch.history.tolist(), batch.target.tolist(), strict=True)
    )
    assert found == Counter((tuple(one[:place][-2:]), one[place]) for one in sequences for place in (1, 2, 3))
    assert len(batches) == examples.steps(16)
    assert len(examples) == examples.counts.sum() == 120


def test_a_loss_that_turns_nan_fails_with_its_step(tmp_path, device):
    vocabulary = planted.vocabulary_of()
    examples = Examples([planted.write_shard(tmp_path / "a.parquet", planted.histories())], vocabulary, device)
    network = Model.untrained(planted.settings_of("clrec-queue"), vocabulary, device).network
    total, sound_loss = 8 * examples.steps(64), network.loss
    network.loss = lambda batch, progress: sound_loss(batch, progress) * (1 / (progress * total < 21.5))

    with pytest.raises(TrainingError, match="loss is inf at step 23"):
        fit(network, examples, examples.counts, 8, "test")


def test_the_loss_curve_falls_and_ends_at_the_last_step(tmp_path, device):
    vocabulary = planted.vocabulary_of()
    examples = Examples([planted.write_shard(tmp_path / "a.parquet", planted.histories())], vocabulary, device)
    network = Model.untrained(planted.settings_of("sampled-softmax"), vocabulary, device).network

    curve = fit(network, examples, examples.counts, 4, "test")

    assert curve[-1][0] == 4 * 29
    assert curve[-1][1] < curve[0][1] - 1


def test_the_device_trains_to_the_weights_that_the_cpu_does(tmp_path, device):
    """On a GPU this compares the recorded, padded step with the CPU's eager, merged one."""
    settings, vocabulary = planted.settings_of("clrec-queue"), planted.vocabulary_of(with_features=True)
    here, there = (planted.trained(tmp_path, settings, one, vocabulary, epochs=1) for one in (planted.CPU, device))

    items = torch.arange(len(vocabulary))
    torch.testing.assert_close(
        there.network.item_vectors(items.to(device)).cpu(), here.network.item_vectors(items), atol=0.02, rtol=0
    )
