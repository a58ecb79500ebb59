from datetime import date

import numpy as np
import pytest

from evenhand.config.policies import Gate
from evenhand.pipeline.gate import decide, decide_without_evidence
from evenhand.pipeline.results import Sequences
from evenhand.training.evaluation.intervals import Ratio
from evenhand.training.settings.evidence import LOGGED, RATES


def judged(users=3000, evidence="clicks", **rates):
    """Independent hits at exactly each model's logged rate and its rate under the evidence."""
    rng = np.random.default_rng(0)
    return {
        name: {
            key: Ratio(1.0 * (rng.permutation(users) < rate * users), np.ones(users))
            for key, rate in zip((LOGGED, RATES[evidence]), pair, strict=True)
        }
        for name, pair in rates.items()
    }


MODELS = {"popular": (0.5, 0.1), "mild": (0.48, 0.2), "borderline": (0.395, 0.3), "wild": (0.2, 0.6)}


def test_the_challenger_is_the_best_on_rare_items_that_is_not_clearly_outside_the_budget():
    decision = decide(judged(**MODELS), "clicks", False, Gate())

    assert [decision.verdict_on(name) for name in MODELS] == ["outscored", "outscored", "accepted", "outscored"]
    assert decide(judged(**MODELS), "clicks", False, Gate(keep_logged=0)).winner == "wild"


@pytest.mark.parametrize("evidence", ["impressions", "random"])
def test_better_evidence_than_clicks_knows_no_budget(evidence):
    assert decide(judged(evidence=evidence, incumbent=(0.6, 0.3), **MODELS), evidence, True, Gate()).winner == "wild"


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
    assert decide(judged(users, incumbent=incumbent, new=new), "clicks", True, Gate()).winner == winner


def test_an_incumbent_that_cannot_be_compared_stays():
    thin = Sequences(
        holdout_from=date(2026, 3, 1),
        evidence="clicks",
        effective_users=12,
        is_sufficient=False,
        click_by_click=False,
        share_with_history=1,
        capped_users=0,
    )

    assert decide(judged(new=(0.9, 0.9)), "clicks", True, Gate()).winner == "incumbent"
    assert decide_without_evidence("first", True, thin).winner == "incumbent"
    assert decide_without_evidence("first", False, thin).winner == "first"
