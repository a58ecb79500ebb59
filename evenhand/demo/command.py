"""Two days of the whole pipeline on a simulated shop."""

from datetime import date
from pathlib import Path

from evenhand.config.loading import load_config
from evenhand.days import ONE_DAY
from evenhand.demo.simulation import simulate
from evenhand.errors import UsageError
from evenhand.pipeline.run import Run

DAYS, LAST_DAY = 8, date(2026, 3, 8)
CONFIG = """\
name: demo
home: home
events:
  path: clicks.csv
  user: user_id
  item: item_id
  time: clicked_at
items:
  path: items.csv
  id: item_id
  features: [category, brand, {name: price, kind: number}]
arrival: {delay_hours: 0, grace_minutes: 0}  # under Airflow: these files are complete
"""


def prepare_demo(folder: Path, last_day: date = LAST_DAY) -> list[Run]:
    """Write the shop's files and a config, and return the runs to make. Overwrites nothing of the user's."""
    shop = simulate(last_day - (DAYS - 1) * ONE_DAY, DAYS)
    files = {folder / "evenhand.yaml": CONFIG, folder / "clicks.csv": shop.clicks, folder / "items.csv": shop.items}
    in_the_way = [file for file, text in files.items() if file.exists() and file.read_bytes() != text.encode()]
    if (folder / "home").exists() and not (folder / "evenhand.yaml").exists():
        in_the_way.append(folder / "home")
    if in_the_way:
        raise UsageError(f"{in_the_way[0]} is not the demo's. Give the demo another folder: `evenhand demo DIR`.")
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        file.write_bytes(text.encode())
    config = load_config(folder / "evenhand.yaml")
    return [Run(config, day) for day in (last_day - ONE_DAY, last_day)]
