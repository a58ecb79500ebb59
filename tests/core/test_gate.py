import numpy as np
import pytest

from evenhand.config import Gate
from evenhand.gate import decide, decide_without_evidence
from evenhand.training.metrics import Hits
from evenhand.training.ratios import Ratio


def judged(users=3000, **rates):
    """Independent hits at exactly each model's logged and inverse-popularity rate."""
    rng = np.random.default_rng(0)
    return {
        name: Hits(*(Ratio(1.0 * (rng.permutation(users) < rate * users), np.ones(users)) for rate in pair))
        for name, pair in rates.items()
    }


def test_the_contender_is_the_best_on_rare_items_that_is_not_clearly_outside_the_budget():
    models = judged(popular=(0.5, 0.1), mild=(0.48, 0.2), borderline=(0.395, 0.3), wild=(0.2, 0.6))

    decision = decide(models, False, Gate())

    assert [decision.verdict_on(name) for name in models] == ["outscored", "outscored", "accepted", "outscored"]
    assert decide(models, False, Gate(keep_logged=0)).winner == "wild"


@pytest.mark.parametrize(
    ("users", "new", "incumbent", "winner"),
    [
        (3000, (0.5, 0.5), (0.5, 0.5), "new"),
        (3000, (0.5, 0.42), (0.5, 0.5), "incumbent"),
        (30, (0.5, 0.5), (0.5, 0.5), "incumbent"),
        (3000, (0.0, 0.0), (0.0, 0.0), "incumbent"),
        (3000, (0.2, 0.9), (0.5, 0.5), "incumbent"),
        (3000, (0.5, 0.2), (0.2, 0.5), "new"),
    ],
    ids=["as good", "16% worse", "too few to show", "no hits", "outside the budget", "incumbent outside the budget"],
)
def test_the_contender_must_be_shown_to_be_at_most_a_tenth_worse(users, new, incumbent, winner):
    assert decide(judged(users, incumbent=incumbent, new=new), True, Gate()).winner == winner


def test_an_incumbent_that_cannot_be_compared_stays():
    assert decide(judged(new=(0.9, 0.9)), True, Gate()).winner == "incumbent"
    assert decide_without_evidence("first", True, 12).winner == "incumbent"
    assert decide_without_evidence("first", False, 12).winner == "first"
