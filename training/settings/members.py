"""The members that a blend may have. Imports no torch."""

from .presets import CO_VISITS, POPULAR, REPEATS

TOWERS, CLICK_TOWERS = "towers", "click-towers"
MEMBERS = (TOWERS, CLICK_TOWERS, CO_VISITS, REPEATS, POPULAR)


def share_metric(member: str, of: str) -> str:
    """The name of the member's share of the `list` slots, or of the `hit`s."""
    return f"member_{member.replace('-', '_')}_{of}_share"
