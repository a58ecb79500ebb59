"""One self-contained page about a run."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from evenhand.facts import Evaluated, Sequenced, Validated
from evenhand.report import charts
from evenhand.run import Run
from evenhand.summary import half_life_text, summarise
from evenhand.training.evidence import RATES, TITLES
from evenhand.training.metrics import ITEM_SLICES, USER_SLICES

TREND_RUNS = 60


def render(run: Run, mutual_information: dict[tuple[str, str], float]) -> str:
    evaluated = run.facts("evaluate", Evaluated)
    measured = {name: model for name, model in evaluated.models.items() if model.lorenz}
    rate = RATES.get(evaluated.evidence, RATES["clicks"])
    earlier = [Run(run.config, day) for day in run.home.run_days() if day <= run.day][-TREND_RUNS:]
    past = {one.day: one.facts("evaluate", Evaluated) for one in earlier if one.is_whole("evaluate")}
    pages = Environment(loader=PackageLoader("evenhand.report", ""), autoescape=True, undefined=StrictUndefined)
    pages.filters["half_life"] = half_life_text
    return pages.get_template("page.html").render(
        run=run,
        summary=summarise(run),
        holdout=run.facts("sequences", Sequenced),
        checks=run.facts("validate", Validated).checks,
        measured=measured,
        rate=rate,
        titles=TITLES,
        item_slices=ITEM_SLICES,
        user_slices=USER_SLICES,
        dials=[(name, model, charts.dial(model, rate)) for name, model in measured.items() if len(model.tried) > 1],
        buckets=measured and charts.buckets(measured),
        lorenz=measured and charts.lorenz(measured, evaluated.lorenz),
        matrix=mutual_information and charts.matrix(mutual_information),
        trend=charts.trend(past),
    )
