"""The champion, and the state of each day's run."""

from typing import Any

from tabulate import tabulate

from evenhand.config import Config
from evenhand.facts import Evaluated, Registered
from evenhand.ledger import Ledger
from evenhand.registry import open_registry, registry_exists
from evenhand.run import Failure, Run


def read_status(config: Config) -> dict[str, Any]:
    ledger = Ledger.of(config.storage)
    return {
        "champion": _champion(config),
        "runs": [_describe(Run(config, day), ledger) for day in config.storage.run_days()],
    }


def _champion(config: Config) -> dict[str, Any] | None:
    if not registry_exists(config):
        return None
    with open_registry(config) as registry:
        champion = registry.champion()
    return champion and {"version": champion[0], "date": str(champion[1].day), "recipe": champion[1].recipe}


def _describe(run: Run, ledger: Ledger) -> dict[str, Any]:
    # A rerun that fails without replacing anything leaves a finished run as it was.
    is_complete = run.is_whole("report")
    failure = None if is_complete else Failure.read(run.home.failure(run.day))
    if failure:
        state = "failed"
    elif run.pin.is_behind(ledger):
        state = "stale"
    else:
        state = "complete" if is_complete else "partial"
    evaluated = run.facts("evaluate", Evaluated) if run.is_whole("evaluate") else None
    versions = run.facts("register", Registered).versions if run.is_whole("register") else {}
    return {
        "date": str(run.day),
        "state": state,
        "evidence": evaluated.evidence if evaluated else None,
        "reason": failure.message if failure else evaluated.reason if evaluated else None,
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
    }


def status_text(status: dict[str, Any]) -> str:
    champion = status["champion"]
    headline = (
        "Champion: version {version} ({recipe}), from {date}".format(**champion) if champion else "Champion: none"
    )
    rows = []
    for run in status["runs"]:
        winners = [model for model in run["models"] if model["verdict"] in ("accepted", "kept")]
        outcome = "".join("{name} {verdict}, strength {strength:g}, version {version}".format(**one) for one in winners)
        rows.append(
            [run["date"], run["state"], run["evidence"] or "", run["reason"] if run["state"] == "failed" else outcome]
        )
    if not rows:
        return f"{headline}\nNo runs yet."
    return f"{headline}\n\n" + tabulate(
        rows, ["date", "state", "evidence", "outcome"], maxcolwidths=[None, None, None, 80]
    )
