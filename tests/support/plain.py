"""The data steps again, in plain Python."""

import hashlib
import math
from collections import Counter, defaultdict
from statistics import quantiles

WEEK = 7 * 86_400


def sequences(events):
    """From distinct (user, item, second, order, clicked)."""
    clicks = defaultdict(list)
    for user, item, second, _, clicked in sorted(events, key=lambda event: event[2:4]):
        if user and clicked:
            clicks[user].append((item, second))
    return dict(clicks)


def counted_clicks(events, day_of):
    """By item and day. Of a user's on an item, three a week count; of anonymous ones, one more than it has users."""
    counted, users, anonymous, turns = Counter(), defaultdict(set), Counter(), Counter()
    for user, item, second, _, clicked in sorted(events, key=lambda event: event[2:4]):
        key = item, day_of(second)
        if clicked and user:
            users[key].add(user)
            turns[user, item, second // WEEK] += 1
            counted[key] += turns[user, item, second // WEEK] <= 3
        elif clicked:
            anonymous[key] += 1
    return counted + Counter({key: min(count, len(users[key]) + 1) for key, count in anonymous.items()})


def popularity(events, day_of):
    shown = Counter(item for _, item, *_ in events)
    clicks = Counter(item for _, item, *_, clicked in events if clicked)
    counted = Counter(item for item, _ in counted_clicks(events, day_of).elements())
    return {item: (clicks[item], shown[item], counted[item] / counted.total()) for item in shown}


def deciles(numbers):
    edges = quantiles([number for number in numbers if number is not None], n=10, method="inclusive")
    return [set() if number is None else {sum(number > edge for edge in edges)} for number in numbers]


def mutual_information(first, second):
    """Of two columns of sets."""
    joint, left, right = Counter(), Counter(), Counter()
    for xs, ys in zip(first, second, strict=True):
        xs, ys = xs or {None}, ys or {None}
        share = 1 / len(xs) / len(ys) / len(first)
        for x in xs:
            for y in ys:
                joint[x, y] += share
                left[x] += share
                right[y] += share
    return sum(share * math.log(share / left[x] / right[y]) for (x, y), share in joint.items())


def adjusted_mutual_information(ids, first, second):
    def shuffled(column, salt):
        keys = [hashlib.md5(f"{salt}:{item}".encode()).hexdigest() for item in ids]
        return [values for _, values in sorted(zip(keys, column, strict=True))]

    by_chance = sum(mutual_information(shuffled(first, 0), shuffled(second, salt)) for salt in (1, 2, 3)) / 3
    return max(0, mutual_information(first, second) - by_chance)


def impression_pairs(rows):
    """(user, preferred, other, since, time) from distinct (user, item, second, clicked) with no tie in time."""
    days, pairs, turns = defaultdict(list), [], Counter()
    for user, item, second, clicked in sorted(rows, key=lambda row: row[2]):
        turns[key := (user, item, clicked, second // WEEK)] += 1
        days[user, second // 86_400].append((item, second, clicked, turns[key] <= (3 if clicked else 30)))
    for (user, _), day in days.items():
        liked = {item for item, _, clicked, _ in day if clicked}
        last, kept = {}, []
        for item, second, clicked, is_counted in day:
            shown, was_clicked = last.get(item, (0, True))
            last[item] = second, clicked
            if is_counted and (clicked or item not in liked):
                kept.append(
                    (item, shown if clicked and not was_clicked and second - shown <= 1800 else second, clicked)
                )
        day = sorted(kept, key=lambda row: row[1])
        for visit in (day[start : start + 50] for start in range(0, len(day), 50)):
            clicks, others = ({item for item, _, clicked in visit if clicked == side} for side in (True, False))
            pairs += [(user, click, other, visit[0][1], visit[-1][1]) for click in clicks for other in others]
    return sorted(pairs)
