"""The type of each step's result, as later steps and readers see it. Imports no engine."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import ClassVar, Literal, Self, overload

from pydantic import Field

from evenhand.config.policies import FixedModel
from evenhand.errors import UsageError
from evenhand.guards.checks import Check
from evenhand.ingest.snapshot import Snapshot
from evenhand.registry.journal import Hold
from evenhand.registry.versions import Version
from evenhand.storage.manifests import Stored
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.recipe import RecipeSettings

EXTERNAL = "outside"  # the key of what a step took from outside the graph


class Table:
    """A table or file in a result's folder. On a result it is a path, and on the class it names itself."""

    def __init__(self, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...

    @overload
    def __get__(self, result: "Result", owner: type) -> Path: ...

    def __get__(self, result: "Result | None", owner: type) -> Self | Path:
        return self if result is None else result.folder / self.name


class Result(Stored):
    """Its fields are stored in the step's manifest. Those that are excluded are filled in when that is read."""

    step: ClassVar[str]

    folder: Path = Field(default=Path(), exclude=True)
    identity: str = Field(default="", exclude=True)  # later steps stay current while it does not change

    def refers_to(self) -> Iterator[str | None]:
        """The folders, beside its own, that must be kept for it."""
        yield from ()


class Ingestion(Snapshot, Result):
    step = "ingest"


class Validation(Result):
    step = "validate"
    heavy_users: ClassVar[Table] = Table("heavy")
    suites: ClassVar[Table] = Table("suites")  # Great Expectations' suites and their results

    checks: list[Check]
    capped_users: int = 0
    quarantined: list[date] = []  # earlier days that have failed for their content

    def usable(self, snapshot: Snapshot) -> Snapshot:
        """What every later step reads."""
        return snapshot.without(self.quarantined)


class Sequences(Result):
    step = "sequences"
    shards: ClassVar[Table] = Table("shards")
    visits: ClassVar[Table] = Table("visits")
    co_visits: ClassVar[Table] = Table("co-visits")  # if a model or a baseline reads them
    panel: ClassVar[Table] = Table("panel")  # the holdout's sampled users, with their histories and held-out clicks

    holdout_from: date
    evidence: str  # the kind that `effective_users` is counted under
    effective_users: float  # in the smaller half of the panel
    is_sufficient: bool
    click_by_click: bool
    share_with_history: float  # of the last day's clicks by known users
    capped_users: int


class PreferencePairs(Result):
    step = "pairs"
    shards: ClassVar[Table] = Table("shards")


class Popularity(Result):
    step = "popularity"
    daily: ClassVar[Table] = Table("daily")
    items: ClassVar[Table] = Table("items")


class MutualInformation(Result):
    step = "mutual-information"
    pairs: ClassVar[Table] = Table("pairs")

    source: str = ""  # the fingerprint of the catalogue and the logic that it came from


class Start(Stored):
    """What a new model's training begins from."""

    lineage: str  # the fingerprint of its settings and code
    cold_day: date  # of the run that began from nothing
    # For a warm start, the earlier run and its served weights.
    day: date | None = None
    weights: str | None = None


class TrainedModel(Result):
    step = "train"
    evaluated: ClassVar[Table] = Table("judged")  # weights that have seen none of the holdout
    served: ClassVar[Table] = Table("served")  # the same after fine-tuning

    began_from: Start | Version | None = Field(default=None, alias=EXTERNAL, exclude=True)
    settings: RecipeSettings | None = None  # None when there is no incumbent
    can_be_evaluated: bool = Field(default=False, alias="is_judged")
    incumbent: Version | None = None
    unusable: str | None = None  # why there is no incumbent, though there was a champion
    curves: dict[str, list[tuple[int, float]]] = {}
    metrics: dict[str, float] = {}

    @property
    def cold_day(self) -> date | None:
        start = self.began_from
        return None if start is None else start.cold_day or start.day

    def refers_to(self) -> Iterator[str | None]:
        yield self.began_from.weights if self.began_from else None


class TriedCorrection(Stored):
    correction: Correction = Field(alias="dial")
    rates: dict[str, float]
    coverage: float
    gini: float


Verdict = Literal["accepted", "rejected", "outscored", "kept", "replaced"]


class EvaluatedModel(Stored):
    recipe: str
    correction: Correction = Field(alias="dial")
    vector_correction: Correction | None = None  # of a blend's towers, for its vectors
    strength: float  # as served: the correction's, or the recipe's own
    has_own_prior: bool
    verdict: Verdict
    metrics: dict[str, float]
    tried: list[TriedCorrection]
    lorenz: list[float]


class Evaluation(Result):
    step = "evaluate"

    fixed: FixedModel | None = Field(default=None, alias=EXTERNAL, exclude=True)
    evidence: str  # its kind, or "none"
    lorenz: list[float]  # of the training clicks
    models: dict[str, EvaluatedModel]  # by name, with the incumbent first
    winner: str
    reason: str
    standing: float = 1  # the winner's, as its version records it
    has_beaten_incumbent: bool = False  # whether the winner is a new model that was measured beside it


class RegisteredVersion(Stored):
    number: int
    version: Version


class Registration(Result):
    step = "register"

    versions: dict[str, RegisteredVersion]  # by model name
    winner: str

    def version_of(self, model: str | None = None) -> tuple[int, Version]:
        """The number and record of a model's version, by default the winner's."""
        found = self.versions.get(model or self.winner)
        if found is None:
            day = self.versions[self.winner].version.day
            raise UsageError(f"The run for {day} has no model `{model}`. It has: {', '.join(self.versions)}.")
        return found.number, found.version


class WinnersCandidates(Result):
    """They are stored with the winner's version, since they outlive the run if it does."""

    step = "candidates"


class Promotion(Result):
    step = "promote"

    version: int  # the winner's
    hold: Hold | None  # what kept it from becoming the champion
    note: str
    checks: list[Check] = []  # of its lists


class PublishedScore(Stored):
    """How the lists that were published before a day did on that day's clicks."""

    version: int
    hit_rate: float
    inverse_popularity_hit_rate: float
    events: int
    own_list_share: float  # of the events, those whose user had a list of their own and not the fallback


class RunReport(Result):
    step = "report"
    html: ClassVar[Table] = Table("report.html")

    page: str  # of the winner's run, within MLflow's UI
    published: PublishedScore | None = None
