"""Move the `champion` alias to the winner: the run's only commit point."""

from evenhand.champions import holding_alias
from evenhand.facts import Evaluated, Hold, Promoted
from evenhand.run import Run
from evenhand.steps import Job, Output


def outside(run: Run, model: None) -> dict[str, Hold | None]:
    """A winner that was held back is promoted by the first run of its day after the hold has gone."""
    with holding_alias(run.config) as alias:
        return {"hold": alias.hold_on(run.version()[1])}


def execute(job: Job) -> Output:
    run, (number, version) = job.run, job.run.version()
    with holding_alias(run.config) as alias:
        # It may have changed since `outside` let go of the lock, and the result must record the one that counted.
        hold = job.outside["hold"] = alias.hold_on(version)
        if hold is None and not alias.has_had(version):
            alias.move("run", number, version, run.facts("evaluate", Evaluated).reason)
        alias.apply_blocklist("The champion lacked the present blocklist.")
        journal = alias.journal
    match hold:
        case None:
            served = [move.number for move in journal.moves if move.origin == version.origin][-1]
            copy = f", as version {served} with the present blocklist" * (served != number)
            note = f"Version {number} was promoted to champion{copy}."
        case "later day":
            newest = max(move.day for move in journal.moves)
            note = f"Version {number} is not promoted, because a later day ({newest}) already has been."
        case "pin":
            note = f"Version {number} is held back by a pin."
        case "rollback":
            note = f"Version {number} carries on a champion that was rolled back. Run {run.day} again."
        case "approval":
            note = f"Version {number} awaits approval: `evenhand approve --date {run.day}`."
    return Output(Promoted(version=number, hold=hold, note=note))
