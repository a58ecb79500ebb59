"""The champion, and the state of each day's run."""

import sqlite3
from contextlib import closing
from typing import Any

from tabulate import tabulate

from evenhand.blocklist import Blocklist
from evenhand.config import Config
from evenhand.errors import RunError
from evenhand.facts import Evaluated, Promoted, Registered, Version
from evenhand.forgotten import ForgottenUsers
from evenhand.journal import Journal
from evenhand.ledger import Ledger
from evenhand.registry_location import ALIAS, given_uri, registry_exists
from evenhand.run import Run
from evenhand.sources import unread_files


def read_status(config: Config) -> dict[str, Any]:
    ledger, journal, blocklist = Ledger.of(config.storage), Journal.of(config.storage), Blocklist.of(config.storage)
    notes: list[str | None] = []
    try:
        champion = _champion(config, journal)
    except RunError as error:  # the runs matter most when the registry is down
        last = journal.moves[-1] if journal.moves else None
        version = last and Version.read(config.storage.version(last.fingerprint))
        champion = (last.number, version) if last and version else None
        notes.append(f"The champion is the last on record, and could not be confirmed. {error}")
    journal = journal.caught_up_with(champion[0] if champion else None)
    notes.append(journal.describe_pin())
    if champion and champion[1].blocklist != blocklist.digest:
        notes.append("The served model lacks the present blocklist. `evenhand block` applies it.")
    if not ForgottenUsers.of(config.storage).is_erased:
        notes.append("`evenhand forget` was interrupted. Run it again.")
    if ledger.files and (unread := unread_files(config, ledger)):
        notes.append(f"{len(unread)} file(s) are new or changed. After `evenhand ingest`, days may show as stale.")
    return {
        "champion": champion and {"version": champion[0], "date": str(champion[1].day), "recipe": champion[1].recipe},
        "pinned": journal.pin is not None,
        "blocked_items": len(blocklist.items),
        "notes": list(filter(None, notes)),
        "runs": [describe_run(Run(config, day), ledger) for day in config.storage.run_days()],
    }


def _champion(config: Config, journal: Journal) -> tuple[int, Version] | None:
    if not registry_exists(config):
        return None
    if journal.moves and not given_uri() and config.storage.mlflow_database.exists():
        # Importing MLflow takes seconds, and is not needed to see that the alias is where it was left.
        last, query = journal.moves[-1], "SELECT version FROM registered_model_aliases WHERE name = ? AND alias = ?"
        with closing(sqlite3.connect(config.storage.mlflow_database, timeout=60)) as database:
            found = database.execute(query, (config.name, ALIAS)).fetchone()
        if found == (last.number,) and (version := Version.read(config.storage.version(last.fingerprint))):
            return last.number, version
    from evenhand.registry import open_registry

    with open_registry(config) as registry:
        return registry.champion()


def state_of(run: Run, ledger: Ledger) -> str:
    if run.closure:
        return run.closure.state
    # A rerun that fails without replacing anything leaves a finished run as it was.
    is_complete = run.is_whole("report")
    if not is_complete and run.failures():
        return "failed"
    if run.stored("ingest") and run.pin.is_behind(ledger):
        return "stale"
    return "complete" if is_complete else "partial"


def describe_run(run: Run, ledger: Ledger) -> dict[str, Any]:
    state = state_of(run, ledger)
    evaluated = run.facts("evaluate", Evaluated) if run.is_whole("evaluate") else None
    versions = run.facts("register", Registered).versions if run.is_whole("register") else {}
    return {
        "date": str(run.day),
        "evidence": evaluated.evidence if evaluated else None,
        "reason": run.failures()[0].message if state == "failed" else evaluated.reason if evaluated else None,
        "held_by": run.facts("promote", Promoted).hold if run.is_whole("promote") else None,
        "models": [
            {
                "name": name,
                "recipe": judged.recipe,
                "version": versions[name].number if name in versions else None,
                "strength": judged.strength,
                "half_life_hours": judged.dial.half_life,
                "verdict": judged.verdict,
                "metrics": judged.metrics,
            }
            for name, judged in (evaluated.models.items() if evaluated else [])
            if judged.verdict != "replaced"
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
    outcome = "".join("{name} {verdict}, strength {strength:g}, version {version}".format(**one) for one in winners)
    return outcome + (f"; held back ({run['held_by']})" if run["held_by"] else "")
