"""One self-contained page about a run."""

from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from evenhand.pipeline.results import Evaluation, Ingestion, Promotion, PublishedScore, RunReport, Sequences, Validation
from evenhand.pipeline.run import Run
from evenhand.reports import charts
from evenhand.reports.summary import half_life_text, summarise
from evenhand.training.evaluation.metrics import ITEM_SLICES, USER_SLICES
from evenhand.training.settings.evidence import RATES, TITLES
from evenhand.training.settings.members import MEMBERS, share_metric

TREND_RUNS = 60
FEWEST_EVENTS = 30  # a bootstrap of fewer is far too sure of itself, so no interval is shown


def render(run: Run, mutual_information: dict[tuple[str, str], float], published: PublishedScore | None) -> str:
    evaluation = run.result(Evaluation)
    measured = {name: model for name, model in evaluation.models.items() if model.lorenz}
    rate = RATES.get(evaluation.evidence, RATES["clicks"])
    days = [day for day in run.home.run_days() if day <= run.day][-TREND_RUNS:]
    past = {day: result for day in days if (result := Run(run.config, day).whole(Evaluation))}
    reports = {day: Run(run.config, day).find(RunReport) for day in days if day < run.day}
    scores = {day: report.published for day, report in reports.items() if report and report.published}
    scores |= {run.day: published} if published else {}
    pages = Environment(loader=PackageLoader("evenhand.reports", ""), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"half_life": half_life_text, "counted": _counted}
    return pages.get_template("page.html").render(
        run=run,
        today=run.result(Ingestion).days[run.day],
        fewest_events=FEWEST_EVENTS,
        summary=summarise(run),
        holdout=run.result(Sequences),
        checks=[*run.result(Validation).checks, *run.result(Promotion).checks],
        quarantined=run.result(Validation).quarantined,
        published=published,
        published_trend=scores and charts.published(scores),
        measured=measured,
        rate=rate,
        titles=TITLES,
        item_slices=ITEM_SLICES,
        user_slices=USER_SLICES,
        members={name: shares for name, model in measured.items() if (shares := _member_shares(model.metrics))},
        corrections=[
            (name, model, charts.correction(model, rate)) for name, model in measured.items() if len(model.tried) > 1
        ],
        buckets=measured and charts.buckets(measured),
        lorenz=measured and charts.lorenz(measured, evaluation.lorenz),
        matrix=mutual_information and charts.matrix(mutual_information),
        trend=charts.trend(past),
    )


def _member_shares(metrics: Mapping[str, float]) -> dict[str, list[float]]:
    members = (member for member in MEMBERS if share_metric(member, "list") in metrics)
    return {member: [metrics[share_metric(member, of)] for of in ("list", "hit")] for member in members}


def _counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"
