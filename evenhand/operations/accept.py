"""`evenhand accept`: let a real change past the guards that stopped it."""

from datetime import UTC, datetime

from evenhand.errors import RunError, UsageError
from evenhand.guards.acceptances import Acceptance, Acceptances
from evenhand.guards.records import DayRecord
from evenhand.pipeline.run import Run
from evenhand.registry.journal import actor
from evenhand.storage.locks import locked, shared_lock


def accept(run: Run, reason: str) -> str:
    """It waives the checks that the day has failed so far, and no others."""
    home, day = run.home, run.day
    if not reason.strip():
        raise UsageError("Say with --reason why the change is real. It is kept in `history`.")
    with shared_lock(home), locked(home, "acceptances"):
        record, stored = DayRecord.read(home.screening(day)), Acceptances.of(home)
        failed = {
            *(record.failed if record else ()),
            *(name for failure in run.failures() for name in failure.acceptable),
        }
        if not failed and not stored.on(day):
            cause = f" Its run failed for another reason: {failures[0].message}" if (failures := run.failures()) else ""
            raise RunError(f"No guard has stopped {day}, so there is nothing to accept.{cause}")
        if checks := sorted(failed - stored.on(day)):
            stored.entries.append(Acceptance(day=day, checks=checks, at=datetime.now(UTC), by=actor(), reason=reason))
            stored.write(home.acceptances)
    return f"{day} is accepted despite {', '.join(sorted(stored.on(day)))}. Now run it: `evenhand run --date {day}`."
