"""What each step records in its manifest for later steps and for readers. Imports no engine."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from evenhand.spark_jobs.settings import Check
from evenhand.store import Manifest
from evenhand.training.settings import Dial, RecipeSettings


class Validated(BaseModel):
    checks: list[Check]
    capped_users: int = 0


class Sequenced(BaseModel):
    holdout_from: date
    evidence: str  # the kind that `effective_users` is counted under
    effective_users: float  # in the smaller half of the holdout's panel
    is_sufficient: bool
    click_by_click: bool
    share_with_history: float  # of the last day's clicks by known users
    capped_users: int


class Compared(BaseModel):
    source: str = ""  # the fingerprint of the catalogue and the logic that its mutual information came from


class Version(Manifest):
    """What a registered version was made from. The registry knows it by `fingerprint`."""

    fingerprint: str
    origin: str  # the fingerprint of the run's own version, which this one may copy with another blocklist
    blocklist: str  # its digest
    parent: str | None = None  # the origin of the incumbent that it carries on
    day: date
    recipe: str
    dial: Dial
    weights: str
    sequences: str


class StoredCandidates(Manifest):
    folder: str


class Start(BaseModel):
    """What a model's training begins from."""

    lineage: str  # the fingerprint of its settings and code
    cold_day: date  # of the run that began from nothing
    # For a warm start, the earlier run and its served weights.
    day: date | None = None
    weights: str | None = None


class Trained(BaseModel):
    settings: RecipeSettings | None = None  # None when there is no incumbent
    is_judged: bool = False  # whether there are weights that have seen none of the holdout
    incumbent: Version | None = None
    curves: dict[str, list[tuple[int, float]]] = {}
    metrics: dict[str, float] = {}


class DialPoint(BaseModel):
    dial: Dial
    rates: dict[str, float]
    coverage: float
    gini: float


Verdict = Literal["accepted", "rejected", "outscored", "kept", "replaced"]


class Judged(BaseModel):
    recipe: str
    dial: Dial
    strength: float  # as served: the dial's, or the recipe's own
    has_own_prior: bool
    verdict: Verdict
    metrics: dict[str, float]
    tried: list[DialPoint]
    lorenz: list[float]


class Evaluated(BaseModel):
    evidence: str  # its kind, or "none"
    lorenz: list[float]  # of the training clicks
    models: dict[str, Judged]  # by name, with the incumbent first
    winner: str
    reason: str


class Registration(BaseModel):
    number: int
    version: Version


class Registered(BaseModel):
    versions: dict[str, Registration]  # by model name
    winner: str


Hold = Literal["pin", "approval", "later day", "rollback"]


class Promoted(BaseModel):
    version: int  # the winner's
    hold: Hold | None  # what kept it from becoming the champion
    note: str


class Reported(BaseModel):
    page: str  # of the winner's run, within MLflow's UI
