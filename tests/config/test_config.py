from pathlib import Path

import pytest

from evenhand.config.loading import load_config
from evenhand.errors import UsageError

LEAST = "name: news\nhome: home\nevents: {path: logs, user: u, item: i, time: t}\n"


def loaded(folder, text, encoding="utf-8"):
    (folder / "config.yaml").write_text(text, encoding=encoding)
    return load_config(folder / "config.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_least_config_gets_the_documented_defaults(tmp_path, encoding):
    config = loaded(tmp_path, f"# café\r\n{LEAST}", encoding)

    assert [model.name for model in config.models] == ["auto", "sampled-softmax", "popular", "co-visits", "repeats"]
    assert (config.timezone, config.window_days, config.candidates.k, config.candidates.exclude_seen) == (
        "UTC",
        28,
        50,
        True,
    )
    assert config.storage.root == tmp_path / "home"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LEAST + "windows_days: 3", "`windows_days` is not a setting (did you mean `window_days`?)"),
        (LEAST.replace("user:", "usr:"), "config.yaml: `events.usr` is not a setting (did you mean `user`?)."),
        (LEAST + "models: [{recipe: auto, epoch: 3}]", "`models[0].epoch` is not a setting (did you mean `epochs`?)"),
        (LEAST + "items: {path: a, id: b, features: [{name: c, splt: x}]}", "did you mean `split`?"),
        (LEAST + "models: [clrec-queu]", "did you mean `clrec-queue`?"),
        (LEAST + "models: [auto, auto]", "the name `auto` is taken"),
        (LEAST + "models: auto", "`models` must be a list, like [auto]"),
        (LEAST + "models: [{recipe: auto, strength: 2}]", "`models[0].strength`: give a number from 0 to 1, or `auto`"),
        (LEAST + "models: [{recipe: sasrec, encoder: {layer: 1}}]", "`models[0].encoder.layer` is not a setting (did"),
        (LEAST + "models: [{recipe: u2u, tasks: [{kind: u2u, weigth: 1}]}]", "tasks[0].weigth` is not a setting (did"),
        (LEAST + "models: [{recipe: u2u, negatives: cache}]", "has no kind `cache` (did you mean `cached`?)"),
        (LEAST + "models: [{recipe: u2u, tasks: [{weight: 1}]}]", "`models[0].tasks[0].kind` is missing"),
        (LEAST + "models: [{recipe: u2u, tasks: u2u}]", "`models[0].tasks` must be a list, like [u2u]"),
        (LEAST + "models: [{recipe: u2u, loss: 3}]", "`models[0].loss` must hold `key: value` settings"),
        (LEAST + "models: [{recipe: u2u, negatives: routed}]", "`routed` negatives need the encoder `intentions`"),
        (LEAST + "models: [{recipe: sasrec, width: 63}]", "must be a multiple of the encoder's heads (2)"),
        (LEAST + "models: [mp2]", "`mp2` learns from unclicked impressions or graded ratings, and events.outcome"),
        (LEAST + "models: [ssl-cfm]", "`ssl-cfm` learns by hiding some of an item's features, and items.features"),
        (LEAST + "models: [{recipe: multi-clrec, encoder: {category: c}}]", "routes items by `c`, which items.feat"),
        (LEAST.replace(", time: t", ""), "`events.time` is missing"),
        (LEAST + "evidence: random", "`evidence: random` needs events.random"),
        (LEAST + "timezone: America/NewYork", "write it like `America/New_York`"),
        (LEAST + "window_days: 0", "`window_days`: it should be greater than or equal to 1, not 0"),
        (LEAST + "name: again", "duplicate key"),
        (LEAST.replace("t}", "t, outcome: {column: c}}"), "give either `positive`"),
        (LEAST.replace("t}", "t, time_format: '%H:%M'}"), "write a whole date"),
        (LEAST.replace("news", "a/b"), "cannot hold /"),
        ("name: news\nhome: home", "`events` is missing"),
        ("- a list", "the file must hold `key: value` settings"),
        (LEAST.replace("user: u", "user: null"), "`events.user` is empty"),
        (LEAST.replace("t}", "t, where: a > 1}"), "must be a list, like [{column: quantity, above: 0}]"),
        (LEAST.replace("t}", "t, where: [{column: a}]}"), "give one of one_of, none_of"),
        (LEAST + "history_days: 7", "`history_days` includes the window"),
        (LEAST + f"items: {{path: a, id: b, features: {list(range(65))}}}", "lists 65, and the limit is 64"),
        ("name: [", "is not valid YAML"),
    ],
)
def test_a_wrong_config_gets_one_line_that_names_the_cause(tmp_path, text, expected):
    with pytest.raises(UsageError) as caught:
        loaded(tmp_path, text)

    assert expected in str(caught.value)
    assert "\n" not in str(caught.value)


def test_an_entry_changes_its_presets_parts_and_adds_to_its_tasks(tmp_path):
    models = """models:
      - {recipe: ssl-rfm, negatives: cached, loss: {debias: 0.5}, tasks: [u2u, {kind: ssl-rfm, weight: 1}]}
      - {recipe: ccl4rec, negatives: {kind: queue, count: 9}, tasks: [ssl-cfm]}
      - {recipe: bpr, negatives: uniform}"""

    first, second, third, *_ = loaded(tmp_path, LEAST + "items: {path: a, id: b, features: [c]}\n" + models).models

    assert (first.negatives.kind, first.native_strength) == ("cached", 0.5)
    assert [(task.kind, task.weight) for task in first.tasks] == [("u2u", 0.3), ("ssl-rfm", 1)]
    assert (second.negatives.count, [task.kind for task in second.tasks]) == (9, ["ssl-cfm", "ccl4rec"])
    assert (third.needs_pairs, third.temperature, third.native_strength) == (False, 1, 0)


def test_the_examples_load():
    examples = list((Path(__file__).parents[2] / "examples").glob("*.yaml"))

    assert examples
    assert all(load_config(example, needs_times=False).name == example.stem for example in examples)
