"""The champion, and the state of each day's run."""

from typing import Any

from tabulate import tabulate

from evenhand.config.settings import Config
from evenhand.errors import RunError
from evenhand.ingest.forgotten import ForgottenUsers
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.sources import unread_files
from evenhand.pipeline.results import Evaluation, Ingestion, Promotion, Registration, RunReport, Validation
from evenhand.pipeline.run import Run
from evenhand.registry.blocklist import Blocklist
from evenhand.registry.journal import Journal
from evenhand.registry.location import AliasReading, registry_exists
from evenhand.registry.versions import Version
from evenhand.storage.layout import Home


def read_status(config: Config) -> dict[str, Any]:
    ledger, journal, blocklist = Ledger.of(config.storage), Journal.of(config.storage), Blocklist.of(config.storage)
    notes: list[str | None] = []
    try:
        champion = _champion(config.name, config.storage)
    except RunError as error:  # the runs matter most when the registry is down
        last = journal.moves[-1] if journal.moves else None
        version = last and Version.read(config.storage.version(last.fingerprint))
        champion = (last.number, version) if last and version else None
        notes.append(f"The champion is the last on record, and could not be confirmed. {error}")
    journal = journal.caught_up_with(champion[0] if champion else None)
    notes.append(journal.describe_pin())
    if champion and champion[1].blocklist != blocklist.digest:
        notes.append("The served model lacks the present blocklist. `evenhand block` applies it.")
    latest = next(
        filter(None, (Run(config, day).whole(Validation) for day in reversed(config.storage.run_days()))), None
    )
    if latest and latest.quarantined:
        days = ", ".join(map(str, latest.quarantined))
        notes.append(f"The latest run left out {days}, for failed data checks. Correct each day, or `accept` it.")
    if not ForgottenUsers.of(config.storage).is_erased:
        notes.append("`evenhand forget` was interrupted. Run it again.")
    if ledger.files and (unread := unread_files(config.log, ledger)):
        notes.append(f"{len(unread)} file(s) are new or changed. After `evenhand ingest`, days may show as stale.")
    return {
        "champion": champion and {"version": champion[0], "date": str(champion[1].day), "recipe": champion[1].recipe},
        "pinned": journal.pin is not None,
        "blocked_items": len(blocklist.items),
        "notes": list(filter(None, notes)),
        "runs": [describe_run(Run(config, day), ledger) for day in config.storage.run_days()],
    }


def _champion(name: str, home: Home) -> tuple[int, Version] | None:
    if not registry_exists(home):
        return None
    reading = AliasReading.read(home.alias_reading)
    if reading and reading.number and reading.still_holds(name, home):
        version = Version.read(home.version(reading.fingerprint or ""))
        if version:
            return reading.number, version
    from evenhand.registry.client import open_registry

    with open_registry(name, home) as registry:
        return registry.champion()


def state_of(run: Run, ledger: Ledger) -> str:
    if run.closure:
        return run.closure.state
    # A rerun that fails without replacing anything leaves a finished run as it was.
    is_complete = run.whole(RunReport)
    if not is_complete and run.failures():
        return "failed"
    if (snapshot := run.find(Ingestion)) and snapshot.is_behind(ledger):
        return "stale"
    return "complete" if is_complete else "partial"


def describe_run(run: Run, ledger: Ledger) -> dict[str, Any]:
    state = state_of(run, ledger)
    evaluation, registration, promotion = run.whole(Evaluation), run.whole(Registration), run.whole(Promotion)
    versions = registration.versions if registration else {}
    return {
        "date": str(run.day),
        "evidence": evaluation.evidence if evaluation else None,
        "reason": run.failures()[0].message if state == "failed" else evaluation.reason if evaluation else None,
        "held_by": promotion.hold if promotion else None,
        "models": [
            {
                "name": name,
                "recipe": model.recipe,
                "version": versions[name].number if name in versions else None,
                "strength": model.strength,
                "half_life_hours": model.correction.half_life,
                "verdict": model.verdict,
                "metrics": model.metrics,
            }
            for name, model in (evaluation.models.items() if evaluation else [])
            if model.verdict != "replaced"
        ],
        **(run.closure.summary if run.closure else {}),
        "state": state,
    }


def status_text(status: dict[str, Any]) -> str:
    champion = status["champion"]
    lines = ["Champion: " + ("version {version} ({recipe}), from {date}".format(**champion) if champion else "none")]
    if status["blocked_items"]:
        lines.append(f"Blocked: {status['blocked_items']:,} item(s)")
    rows = [[run["date"], run["state"], run["evidence"] or "", _outcome(run)] for run in status["runs"]]
    header, widths = ["date", "state", "evidence", "outcome"], [None, None, None, 80]
    table = "\n" + tabulate(rows, header, maxcolwidths=widths) if rows else "No runs yet."
    return "\n".join([*lines, *status["notes"], table])


def _outcome(run: dict[str, Any]) -> str:
    if run["state"] == "failed":
        return str(run["reason"])
    winners = [model for model in run["models"] if model["verdict"] in ("accepted", "kept")]
    outcome = "".join(
        "{name} {verdict}, strength {strength:g}, version {version}".format(**winner) for winner in winners
    )
    return outcome + (f"; held back ({run['held_by']})" if run["held_by"] else "")
