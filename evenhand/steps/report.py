"""One self-contained page about the run."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from evenhand.facts import Evaluated, Sequenced, Validated
from evenhand.steps import Job, Output
from evenhand.summary import half_life_text, summarise


def execute(job: Job) -> Output:
    run = job.run
    pages = Environment(loader=PackageLoader("evenhand.steps", ""), autoescape=True, undefined=StrictUndefined)
    pages.filters["half_life"] = half_life_text
    page = pages.get_template("report.html").render(
        run=run,
        summary=summarise(run),
        models=run.facts("evaluate", Evaluated).models,
        checks=run.facts("validate", Validated).checks,
        capped_users=run.facts("sequences", Sequenced).capped_users,
    )
    job.folder.mkdir(parents=True)
    (job.folder / "report.html").write_text(page, encoding="utf-8")
    return Output()
