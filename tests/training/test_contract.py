"""What every recipe must do."""

import pytest
import torch

import planted
from evenhand.training.retriever import Retriever
from evenhand.training.settings import POPULAR, PRESETS

LEARNED = [name for name in PRESETS if name != POPULAR]


def share_in_taste(model):
    requests = planted.histories(users=30, length=3, seed=1)
    answers = planted.recommend(planted.retriever_of(model), *requests)
    matches = [
        planted.taste_of(item) == planted.taste_of(asked[0])
        for asked, got in zip(requests, answers, strict=True)
        for item in got
    ]
    return sum(matches) / len(matches)


@pytest.mark.parametrize("recipe", LEARNED)
def test_it_learns_a_pattern_that_popularity_does_not_hold(tmp_path, device, recipe):
    assert share_in_taste(planted.trained(tmp_path, planted.settings_of(recipe), device)) > 0.95
    assert share_in_taste(planted.trained(tmp_path, planted.settings_of(POPULAR), device)) < 0.2


@pytest.mark.parametrize("recipe", LEARNED)
def test_it_repeats_exactly_under_a_seed_on_the_cpu(tmp_path, recipe):
    vocabulary = planted.vocabulary_of(with_features=True)

    def weights(seed):
        model = planted.trained(tmp_path, planted.settings_of(recipe, seed=seed), vocabulary=vocabulary, epochs=1)
        return torch.nn.utils.parameters_to_vector(model.network.parameters())

    assert torch.equal(weights(1), weights(1))
    assert not torch.equal(weights(1), weights(2))


@pytest.mark.parametrize("recipe", PRESETS)
def test_it_gives_the_same_lists_after_saving(tmp_path, device, recipe):
    model = planted.trained(
        tmp_path, planted.settings_of(recipe), device, planted.vocabulary_of(with_features=True), epochs=1
    )
    retriever = planted.retriever_of(model)
    requests = planted.lists([[], ["t1-1"], ["t2-1", "unknown", "t3-3"]])

    retriever.save(tmp_path / "saved")

    assert Retriever.load(tmp_path / "saved", device).recommend(requests) == retriever.recommend(requests)


@pytest.mark.parametrize("recipe", PRESETS)
def test_no_known_click_gets_the_priors_list(tmp_path, device, recipe):
    model = planted.trained(tmp_path, planted.settings_of(recipe), device, epochs=1)
    retriever = planted.retriever_of(model, k=3, moment=planted.moment_of(model.vocabulary, clicks=range(60)))

    empty, unknown, mixed, known = planted.recommend(retriever, [], ["new"], ["t0-1", "new"], ["t0-1"])

    assert empty == unknown == ["t5-9", "t5-8", "t5-7"]
    assert mixed == known
