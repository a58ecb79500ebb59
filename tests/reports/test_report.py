import json
import os
import re
import shutil
from datetime import date
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from evenhand.pipeline.results import Sequences
from evenhand.pipeline.run import Run
from evenhand.reports.page import render
from projects import march


def report_of(shop):
    return Path(shop.outputs[5].split("Report: ")[1].strip())


def test_the_report_is_attached_to_the_champions_run(shop, tmp_path):
    client = shop.mlflow()
    version = client.get_model_version_by_alias(shop.config.name, "champion")

    attached = client.download_artifacts(version.run_id, "report.html", str(tmp_path))

    assert Path(attached).read_bytes() == report_of(shop).read_bytes()


def test_a_browser_with_no_network_draws_every_part_and_keeps_the_users_text_as_text(shop):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    requests, errors = [], []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(report_of(shop).as_uri())
        title, opening = page.inner_text("h1"), page.locator("p").first.inner_text()
        headings, text = page.locator("h2").all_inner_texts(), page.inner_text("body")
        charts = [(chart.bounding_box(), chart.text_content()) for chart in page.locator("svg").all()]

    assert (len(requests), errors) == (1, [])
    assert title == f"{shop.config.name}, 2026-03-05"
    assert opening.endswith("became the champion.")
    assert "What it cannot show. Clicks cannot tell earned popularity from exposure" in text
    for part in (
        "popularity correction",
        "by popularity",
        "Lorenz",
        "Item slices",
        "User slices",
        "no list",
        "Mutual",
        "checks",
        "Trend",
    ):
        assert any(part in heading for heading in headings), part
    assert [box["width"] > 200 and box["height"] > 200 for box, _ in charts] == [True] * 6
    assert "chosen: " in charts[0][1]
    assert "$size<b>$" in charts[3][1]
    assert "03-04" in charts[4][1]


def test_a_rate_on_few_events_has_no_interval_and_one_count_of_effective_users_is_given(shop_copy):
    file = shop_copy.folder / f"home/runs/{march(5)}/evaluate.json"
    stored = json.loads(file.read_text())
    for model in (models := stored["facts"]["models"].values()):
        model["metrics"] |= {"cold_events": 1, **{f"cold_hit_rate{end}": 1.0 for end in ("", "_low", "_high")}}
        model["metrics"] |= {
            "tail_events": 29,
            "tail_hit_rate": 0.5,
            "tail_hit_rate_low": 0.4,
            "tail_hit_rate_high": 0.6,
        }
    file.write_text(json.dumps(stored))

    page = render(Run(shop_copy.config, date(2026, 3, 5)), {}, None)

    assert "cold <small>1 event</small>" in page
    assert page.count("</td><td>0.500</td><td>1.000</td>") == len(models)
    counts = re.findall(r"([\d,]+) effective users", page)
    assert counts == [f"{shop_copy.result(5, Sequences).effective_users:,.0f}"]
