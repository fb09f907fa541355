"""One cell's date, as whole seconds since 1970. A time with an offset is taken to UTC; one without is left as it is."""

import math
import re
from datetime import datetime
from functools import lru_cache

from hedgerow_common.tables.values.numbers import MISSING, tidy

ORDERS = ("dmy", "mdy")
FIRST_SHORT_YEAR = 1940
DAY_ZERO = "1899-12-31"  # a spreadsheet keeps a time of day as a time on this day

MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: month for month, name in enumerate(MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAYS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<first>\d\d?)([-/.]) ?(?P<second>\d\d?)\2 ?(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
        r"(?P<first>\d\d)([-.])(?P<second>\d\d)\2(?P<year>\d\d)",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
        rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?(?P<year>\d{{4}}|\d\d)",
        rf"{_WEEKDAY}{_NAME}[-/ ](?:{_DAY},?[-/ ])?(?P<year>\d{{4}})",
    )
]
_TIME = re.compile(
    r"(?:t|,? {1,2})(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?$",
    re.ASCII,
)
_EPOCH = datetime(1970, 1, 1)
_LONGEST = 64


def parse_date(text: str, order: str) -> float | None:
    """The value with this order of day and month: NaN if it is missing, None if it is no date."""
    text = tidy(text)
    if text in MISSING:
        return math.nan
    if len(text) > _LONGEST:
        return None
    time = ":" in text and _TIME.search(text)
    if not time:
        return _midnight(text, order)
    midnight = _midnight(text[: time.start()], order)
    seconds = _seconds(time)
    if midnight is None or seconds is None:
        return None
    return midnight + seconds


def parse_time(text: str) -> float | None:
    """A time of day, in seconds since midnight."""
    text = tidy(text)
    if text == DAY_ZERO:
        return 0.0
    if ":" not in text:
        return None
    time = text.removeprefix(DAY_ZERO).lstrip()
    return parse_date(f"1970-01-01 {time}", ORDERS[0])


@lru_cache(1 << 16)
def _midnight(text: str, order: str) -> float | None:
    for pattern in _DAYS:
        match = pattern.fullmatch(text)
        if match:
            return _start_of_day(match.groupdict(), order)
    return None


def _start_of_day(parts: dict[str, str], order: str) -> float | None:
    """`parts` are the groups of one of `_DAYS`. None if there is no such day."""
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100
    month, day = _month_and_day(parts, order)
    try:
        return (datetime(year, month, day) - _EPOCH).total_seconds()
    except ValueError:
        return None


def _month_and_day(parts: dict[str, str], order: str) -> tuple[int, int]:
    if "first" in parts:
        if order == "dmy":
            return int(parts["second"]), int(parts["first"])
        return int(parts["first"]), int(parts["second"])
    day = int(parts.get("day") or 1)
    if "name" in parts:
        return _MONTHS.get(parts["name"], 0), day
    return int(parts["month"]), day


def _seconds(time: re.Match[str]) -> int | None:
    """From midnight UTC to a match of `_TIME`. None if there is no such hour."""
    hour, minute, second, half, sign, offset_hours, offset_minutes = time.groups("0")
    hours = int(hour)
    if half in ("a", "p"):
        if hours > 12:
            return None
        hours %= 12
    if half == "p":
        hours += 12
    if hours > 23:
        return None
    offset = int(offset_hours) * 60 + int(offset_minutes)
    if sign == "-":
        offset = -offset
    return (hours * 60 + int(minute) - offset) * 60 + int(second)
