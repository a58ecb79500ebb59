"""A shop that is busy enough for every check, with ids that have leading zeros."""

from projects import SMALL, Project, march, taste_log

ITEMS = [f"{number:06d}" for number in range(240)]


def sound(day, users=600):
    """The clicks of a day on which nothing is wrong."""
    rows = []
    for user, item, time in taste_log([day], users):
        taste, place = item.removeprefix("t").split("-")
        rows.append((user, ITEMS[40 * int(taste) + int(place)], time))
    return rows


class Market(Project):
    def open(self):
        for day in range(1, 6):
            self.deliver(day, sound(day))
        return self.list_items(ITEMS).configure(models=[{"recipe": "auto", **SMALL}])

    def deliver(self, day, rows):
        return self.write(f"logs/{day}.csv", rows)

    def list_items(self, items, feature="taste"):
        self.write("items.csv", [(item, int(item) // 40, "2026-01-01") for item in items], ("id", feature, "listed"))
        return self.configure(
            items={"path": "items.csv", "id": "id", "features": [feature], "available_from": "listed"}
        )

    def stop(self, day):
        """The message of a run that a guard stops."""
        return self.error(1, "run", "--date", march(day))

    def check(self, day):
        self.steps(day, "ingest", "validate")
