from collections import Counter

import pytest
import torch

import planted
from evenhand.training.data.shards import Selection
from evenhand.training.data.vocabulary import NONE
from evenhand.training.fit.corpus import Corpus
from evenhand.training.recipes.model import Model

SEQUENCES = [sequence[: 1 + user % 9] for user, sequence in enumerate(planted.histories(users=40, length=9))]


def one_pass(folder, device, recipe, selection, history, **changes):
    files = [
        planted.write_shard(folder / "a.parquet", [*SEQUENCES[:25], []]),
        planted.write_shard(folder / "b.parquet", SEQUENCES[25:], first_user=26),
        planted.write_shard(folder / "c.parquet", [["t0-0"]], first_user=99),
    ]
    model = Model.untrained(
        planted.settings_of(recipe, batch_size=16, history=history, **changes), planted.vocabulary_of(), device
    )
    examples = Corpus(files, files, files).examples(model, selection)
    batches = list(examples.shuffled(torch.default_generator))
    assert len(batches) == examples.steps
    assert len(examples) == sum(len(batch.target) for batch in batches)
    return batches


def named(rows):
    return [tuple(planted.ITEMS[item] for item in row if item != NONE) for row in rows.tolist()]


def with_targets(batches, *columns):
    tables = [[*(named(getattr(batch, name)) for name in columns), *named(batch.target[None])] for batch in batches]
    return Counter(row for table in tables for row in zip(*table, strict=True))


def clicks(since, until):
    return [(sequence, place) for sequence in SEQUENCES for place in range(since, min(until, len(sequence)))]


def test_a_pass_gives_every_click_of_every_shard_once_with_the_clicks_before_it(tmp_path, device):
    batches = one_pass(tmp_path, device, "clrec-batch", Selection(1, 4), history=2)

    assert with_targets(batches, "history") == Counter(
        (tuple(sequence[:at][-2:]), sequence[at]) for sequence, at in clicks(1, 4)
    )


def test_a_future_is_the_nearest_clicks_reversed_and_ends_with_the_training_window(tmp_path, device):
    batches = one_pass(tmp_path, device, "seq2seq", Selection(1, 6), history=3)

    assert with_targets(batches, "future") == Counter(
        (tuple(sequence[at:6][:3][::-1]), sequence[at]) for sequence, at in clicks(1, 6)
    )
    assert all((batch.future[:, -1] == batch.target).all() for batch in batches)


def test_a_pair_comes_with_the_clicks_before_its_visit(tmp_path, device):
    batches = one_pass(tmp_path, device, "mp2", Selection(1, 4), history=2)

    expected = Counter(2 * [(tuple(sequence[:at][-2:]), sequence[at]) for sequence, at in clicks(1, 4)])
    assert with_targets(batches, "history") == expected


@pytest.mark.parametrize("history", [1, 2, 5, 50])
@pytest.mark.parametrize(("since", "until"), [(0, 9), (6, 8)])
def test_packed_rows_predict_every_click_once_from_its_own_users_clicks(tmp_path, device, history, since, until):
    batches = one_pass(tmp_path, device, "sasrec", Selection(since, until, lambda draws: draws != 99), history)

    found = Counter()
    for batch in batches:
        for place, target, user in zip(
            *(part.tolist() for part in (batch.places, batch.target, batch.user)), strict=True
        ):
            sequence = SEQUENCES[user - (user > 25)]
            at = sequence.index(planted.ITEMS[target])
            row = batch.history[place // history, : place % history + 1].tolist()
            seen = [planted.ITEMS[item] for item in (row[len(row) - row[::-1].index(NONE) :] if NONE in row else row)]
            assert seen == sequence[at - len(seen) : at]
            assert len(seen) >= min(at, history - 1, place % history + 1)
            found[tuple(sequence), at] += 1
    assert found == Counter((tuple(sequence), at) for sequence, at in clicks(since, until))


def test_an_impression_comes_with_the_clicks_before_its_visit_and_none_of_the_visits_own(tmp_path, device):
    batches = one_pass(tmp_path, device, "auto", Selection(1, 4), 2, negatives="impressions", loss="pointwise")

    found = Counter(
        (history, item)
        for batch in batches
        for history, item, place in zip(
            named(batch.history[batch.visit]), *named(batch.target[None]), batch.places, strict=True
        )
        if place == 1
    )
    assert found == Counter((tuple(sequence[:at][-2:]), sequence[at]) for sequence, at in clicks(1, 4))
    assert all(len(batch.history) <= 7 and batch.labels[batch.places == 1].all() for batch in batches)
