"""The report's plots, as inline SVG."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from itertools import count, takewhile
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evenhand.pipeline.results import EvaluatedModel, Evaluation, PublishedScore
from evenhand.training.settings.evidence import LOGGED, RATES, TITLES

LOG_COLOUR, MARK_COLOUR = "#9aa0a6", "#d55e00"
STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # names are the user's text
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": "cycler(color=['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#000000', '#8c564b'])",
    "legend.frameon": False,
}


@dataclass
class _Chart:
    axes: Any
    svg: Markup = field(default_factory=Markup)


@contextmanager
def _chart(name: str, columns: int = 1, size: tuple[float, float] = (10, 3.3)) -> Iterator[_Chart]:
    with mpl.rc_context(STYLE | {"svg.hashsalt": name}):
        figure = Figure(figsize=size, layout="constrained")
        chart, text = _Chart(figure.subplots(1, columns)), io.StringIO()
        yield chart
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    chart.svg = Markup(text.getvalue()[text.getvalue().index("<svg") :])


def correction(model: EvaluatedModel, rate: str) -> Markup:
    """Accuracy against exposure at each strength, for the chosen half-life."""
    points = [
        point
        for point in model.tried
        if point.correction.half_life == model.correction.half_life or point.correction.strength == 1
    ]
    (chosen,) = (point for point in points if point.correction == model.correction)
    with _chart("correction", 2) as chart:
        for axes, name in zip(chart.axes, (rate, LOGGED), strict=True):
            axes.plot([point.coverage for point in points], [point.rates[name] for point in points], "o-", markersize=4)
            axes.plot(
                chosen.coverage, chosen.rates[name], "o", color=MARK_COLOUR, markersize=11, fillstyle="none", mew=2
            )
            labels = {end.correction: (end, f"{end.correction.strength:g}") for end in (points[0], points[-1])}
            for point, label in (
                labels | {chosen.correction: (chosen, f"chosen: {chosen.correction.strength:g}")}
            ).values():
                axes.annotate(
                    label, (point.coverage, point.rates[name]), (0, 9), textcoords="offset points", ha="center"
                )
            axes.set(xlabel="share of the items in any list", title=TITLES[name])
            axes.margins(0.12, 0.18)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    return chart.svg


def buckets(models: Mapping[str, EvaluatedModel]) -> Markup:
    def shares(model: EvaluatedModel, of: str) -> list[float]:
        names = (f"bucket_{bucket}_{of}_share" for bucket in count())
        return [model.metrics[name] for name in takewhile(model.metrics.__contains__, names)]

    first = next(iter(models.values()))
    places = np.arange(len(shares(first, "click")))
    with _chart("buckets") as chart:
        chart.axes.bar(places - 0.2, shares(first, "item"), 0.4, color="#dadce0", label="items")
        chart.axes.bar(places + 0.2, shares(first, "click"), 0.4, color=LOG_COLOUR, label="the log's clicks")
        for name, model in models.items():
            chart.axes.plot(places, shares(model, "list"), "o-", markersize=4, label=name)
        chart.axes.set_xticks(places, ["0", *(f"{2**bucket:,}+" for bucket in range(len(places) - 1))])
        chart.axes.set(xlabel="the item's clicks in training", ylabel="share")
        chart.axes.yaxis.set_major_formatter(PercentFormatter(1))
        chart.axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return chart.svg


def lorenz(models: Mapping[str, EvaluatedModel], clicks: list[float]) -> Markup:
    items = np.linspace(0, 1, len(clicks))
    with _chart("lorenz") as chart:
        chart.axes.plot([0, 1], [0, 1], ":", color=LOG_COLOUR, label="even")
        chart.axes.fill_between(items, clicks, color="#dadce0", label="the log's clicks")
        for name, model in models.items():
            chart.axes.plot(items, model.lorenz, label=f"{name} (Gini {model.metrics['gini']:.2f})")
        chart.axes.set(xlabel="items, least listed first", ylabel="share of candidates")
        for axis in chart.axes.xaxis, chart.axes.yaxis:
            axis.set_major_formatter(PercentFormatter(1))
        chart.axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return chart.svg


def matrix(scores: Mapping[tuple[str, str], float]) -> Markup:
    names = sorted({first for first, _ in scores})
    values = np.array([[scores.get((row, column), np.nan) for column in names] for row in names])
    highest, side = max(np.nanmax(values), 1e-9), min(10, 2.2 + 0.5 * len(names))
    with _chart("matrix", size=(side + 0.6, side)) as chart:
        chart.axes.pcolormesh(values, cmap="Blues", vmin=0, vmax=highest)
        for (row, column), value in np.ndenumerate(values):
            if row != column and len(names) <= 20:
                colour = "white" if value > 0.6 * highest else "black"
                chart.axes.text(column + 0.5, row + 0.5, f"{value:.2f}", ha="center", va="center", color=colour, size=8)
        places, labels = np.arange(len(names)) + 0.5, [f"{name:.30}" for name in names]
        chart.axes.set_xticks(places, labels, rotation=35, ha="right")
        chart.axes.set_yticks(places, labels)
        chart.axes.invert_yaxis()
    return chart.svg


def trend(runs: Mapping[date, Evaluation]) -> Markup:
    """Each day's winner."""
    winners = [evaluation.models[evaluation.winner] for evaluation in runs.values()]
    days, labels = [day.toordinal() for day in runs], TITLES | {"coverage": "coverage"}
    rates = [name for kind, name in RATES.items() if any(evaluation.evidence == kind for evaluation in runs.values())]
    with _chart("trend", 3, (10, 3)) as chart:
        for axes, names in zip(chart.axes, ([*rates, LOGGED], ["coverage"]), strict=False):
            for name in names:
                value, low, high = (
                    np.array([winner.metrics.get(name + end, np.nan) for winner in winners])
                    for end in ("", "_low", "_high")
                )
                axes.errorbar(days, value, np.abs([value - low, high - value]), fmt="o-", ms=4, label=labels[name])
            axes.set_ylim(bottom=0)
        chart.axes[0].legend(fontsize=8)
        chart.axes[2].plot(days, [winner.strength for winner in winners], "o-", markersize=4)
        chart.axes[2].set_ylim(-0.05, 1.05)
        for axes, title in zip(chart.axes, ("accuracy", "coverage", "strength"), strict=True):
            _by_day(axes, title, days)
    return chart.svg


def published(scores: Mapping[date, PublishedScore]) -> Markup:
    days = [day.toordinal() for day in scores]
    rates = {
        TITLES[LOGGED]: [score.hit_rate for score in scores.values()],
        "inverse-popularity hit rate": [score.inverse_popularity_hit_rate for score in scores.values()],
    }
    with _chart("published", 2, (10, 3)) as chart:
        for axes, (title, values) in zip(chart.axes, rates.items(), strict=True):
            axes.plot(days, values, "o-", markersize=4)
            axes.set_ylim(0, 1.1 * max(values) or 1)
            _by_day(axes, title, days)
    return chart.svg


def _by_day(axes: Any, title: str, days: list[int]) -> None:
    axes.set(title=title, xlim=(days[0] - 1, days[-1] + 1))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.xaxis.set_major_formatter(lambda day, _: f"{date.fromordinal(int(day)):%m-%d}")
