import numpy as np
import pytest

from evenhand.config.policies import Gate
from evenhand.pipeline.gate import Comparison, Incumbent
from evenhand.training.evaluation.intervals import Ratio
from evenhand.training.settings.evidence import LOGGED, RATES, TOPS


def judged(users=3000, evidence="clicks", **rates):
    """Independent hits at exactly each model's logged rate and its rate under the evidence."""
    rng = np.random.default_rng(0)
    hits = {
        name: {
            key: Ratio(1.0 * (rng.permutation(users) < rate * users), np.ones(users))
            for key, rate in zip((LOGGED, RATES[evidence]), pair, strict=True)
        }
        for name, pair in rates.items()
    }
    return {name: own | dict.fromkeys(TOPS, own[LOGGED]) for name, own in hits.items()}


def decide(hits, evidence="clicks", incumbent=None, settings=None):
    incumbent = incumbent or (Incumbent() if "incumbent" in hits else None)
    baselines = [name for name in hits if name in ("popular", "repeats")]
    return Comparison(hits, evidence, incumbent, settings or Gate(), baselines, {"popular"} & hits.keys()).decide()


MODELS = {"popular": (0.1, 0.1), "mild": (0.5, 0.2), "borderline": (0.395, 0.3), "wild": (0.2, 0.6)}


def test_the_challenger_is_the_best_on_rare_items_that_is_not_clearly_outside_the_budget():
    decision = decide(judged(**MODELS))

    assert [decision.verdict_on(name) for name in MODELS] == ["outscored", "outscored", "accepted", "outscored"]
    assert decide(judged(**MODELS), settings=Gate(keep_logged=0)).winner == "wild"


@pytest.mark.parametrize("evidence", ["impressions", "random"])
def test_better_evidence_than_clicks_knows_no_budget(evidence):
    assert decide(judged(evidence=evidence, incumbent=(0.6, 0.3), **MODELS), evidence).winner == "wild"


@pytest.mark.parametrize(
    ("users", "new", "incumbent", "winner"),
    [
        (3000, (0.5, 0.5), (0.5, 0.5), "new"),
        (3000, (0.5, 0.42), (0.5, 0.5), "incumbent"),
        (40, (0.5, 0.5), (0.5, 0.5), "incumbent"),
        (3000, (0.0, 0.0), (0.0, 0.0), "incumbent"),
        (3000, (0.2, 0.9), (0.5, 0.5), "incumbent"),
        (3000, (0.5, 0.2), (0.2, 0.5), "new"),
    ],
    ids=["as good", "16% worse", "too few to show", "no hits", "outside the budget", "incumbent outside the budget"],
)
def test_the_challenger_must_be_shown_to_be_at_most_a_tenth_worse(users, new, incumbent, winner):
    assert decide(judged(users, incumbent=incumbent, new=new)).winner == winner


@pytest.mark.parametrize(("new", "winner"), [((0.5, 0.3), "new"), ((0.5, 0.1), "incumbent")])
def test_a_model_replaces_an_incumbent_that_cannot_be_compared_only_if_it_beats_the_baselines(new, winner):
    assert decide(judged(new=new, popular=(0.5, 0.1)), incumbent=Incumbent()).winner == winner


def test_an_incumbent_that_has_left_the_config_is_replaced_by_a_sound_model_and_not_by_a_broken_one():
    gone, others = Incumbent(outdated="its recipe is not listed"), {"incumbent": (0.6, 0.5), "popular": (0.4, 0.1)}

    assert decide(judged(new=(0.4, 0.3), **others), incumbent=gone).winner == "new"
    assert decide(judged(new=(0.05, 0.05), **others), incumbent=gone).winner == "incumbent"


def test_a_model_that_is_the_baseline_and_a_hair_more_does_not_clear_the_floor():
    hits = judged(popular=(0.5, 0.2))
    hits["new"] = {key: Ratio(1.04 * ratio.earned, ratio.possible) for key, ratio in hits["popular"].items()}

    assert decide(hits, incumbent=Incumbent(outdated="its recipe is not listed")).winner == "incumbent"


def test_models_that_are_each_a_twentieth_worse_than_the_last_are_soon_stopped():
    def hits(rate):
        ratio = Ratio(np.full(3000, rate), np.ones(3000))
        return dict.fromkeys([LOGGED, RATES["clicks"], *TOPS], ratio)

    rate, incumbent, accepted = 0.5, Incumbent(), 0
    for _ in range(13):
        decision = decide(
            {"incumbent": hits(rate), "new": hits(0.95 * rate), "popular": hits(0.1)}, "clicks", incumbent
        )
        accepted += decision.winner == "new"
        rate, incumbent = rate * (0.95 if decision.winner == "new" else 1), Incumbent(decision.standing)

    assert accepted <= 2
    assert rate > 0.9 * 0.5


def test_a_champion_that_has_sunk_below_a_baseline_gives_way_to_it():
    assert decide(judged(incumbent=(0.3, 0.2), new=(0.3, 0.19), popular=(0.5, 0.3))).winner == "popular"


@pytest.mark.parametrize(
    ("users", "new", "winner"),
    [(10, (0.0, 0.0), "new"), (100, (0.45, 0.45), "new"), (100, (0.05, 0.05), "incumbent")],
    ids=["nothing to go by", "about as good", "broken"],
)
def test_on_thin_evidence_the_fresh_model_is_served_unless_it_is_plainly_broken(users, new, winner):
    hits = judged(users, incumbent=(0.5, 0.5), new=new, popular=(0.4, 0.2))

    assert (
        Comparison(hits, "clicks", Incumbent(), Gate(), ["popular"]).decide_on_thin_evidence("new", "").winner == winner
    )


def test_on_thin_evidence_the_baseline_is_served_when_both_models_have_sunk_below_it():
    hits = judged(100, incumbent=(0.05, 0.05), new=(0.05, 0.05), popular=(0.4, 0.4))

    decision = Comparison(hits, "clicks", Incumbent(), Gate(), ["popular"]).decide_on_thin_evidence("new", "")

    assert decision.winner == "popular"


def test_on_clicks_a_model_that_is_clearly_below_a_baseline_is_not_published_however_fair():
    hits = judged(popular=(0.2, 0.05), repeats=(0.5, 0.2), fair=(0.44, 0.4))

    assert decide(hits).winner == "repeats"
    assert decide(hits, settings=Gate(keep_logged=0)).winner == "repeats"


def test_a_model_that_is_level_over_the_list_but_clearly_worse_at_its_top_is_not_published():
    hits = judged(repeats=(0.5, 0.2), new=(0.52, 0.4))
    assert decide(hits).winner == "new"

    hits["new"]["top_10_hit_rate"] = judged(new=(0.4, 0))["new"][LOGGED]

    assert decide(hits).winner == "repeats"


@pytest.mark.parametrize(
    ("new", "winner"), [((0.56, 0.295), "new"), ((0.56, 0.25), "repeats"), ((0.49, 0.295), "repeats")]
)
def test_a_baseline_that_leads_by_chance_gives_way_to_a_model_with_as_many_hits(new, winner):
    assert decide(judged(repeats=(0.5, 0.3), new=new)).winner == winner


def test_a_model_need_not_beat_a_strong_baseline_by_the_tolerance_to_replace_an_outdated_incumbent():
    hits = judged(incumbent=(0.4, 0.5), popular=(0.2, 0.05), repeats=(0.5, 0.3), new=(0.53, 0.31))

    assert decide(hits, incumbent=Incumbent(outdated="its entry is now a blend")).winner == "new"


def test_a_model_that_is_behind_at_the_top_still_wins_where_no_baseline_comes_near_it():
    hits = judged(repeats=(0.33, 0.2), new=(0.5, 0.3))
    hits["new"]["top_10_hit_rate"] = judged(new=(0.2, 0))["new"][LOGGED]

    assert decide(hits).winner == "new"
