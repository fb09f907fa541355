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
    time = _TIME.search(text) if ":" in text else None
    midnight = _midnight(text[: time.start()] if time else text, order)
    seconds = _seconds(time) if time else 0
    return None if midnight is None or seconds is None else midnight + seconds


def parse_time(text: str) -> float | None:
    """A time of day, in seconds since midnight."""
    text = tidy(text)
    if text == DAY_ZERO:
        return 0.0
    return parse_date(f"1970-01-01 {text.removeprefix(DAY_ZERO).lstrip()}", ORDERS[0]) if ":" in text else None


@lru_cache(1 << 16)
def _midnight(text: str, order: str) -> float | None:
    match = next((found for pattern in _DAYS if (found := pattern.fullmatch(text))), None)
    if not match:
        return None
    parts = match.groupdict()
    day, month, year = parts.get("day") or 1, parts.get("month") or 0, int(parts["year"])
    if "first" in parts:
        day, month = (parts["first"], parts["second"]) if order == "dmy" else (parts["second"], parts["first"])
    if "name" in parts:
        month = _MONTHS.get(parts["name"], 0)
    if len(parts["year"]) == 2:
        year = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100
    try:
        return (datetime(year, int(month), int(day)) - _EPOCH).total_seconds()
    except ValueError:
        return None


def _seconds(time: re.Match[str]) -> int | None:
    hour, minute, second, half, sign, offset_hours, offset_minutes = time.groups("0")
    hours = int(hour)
    if hours > (23 if half == "0" else 12):
        return None
    if half != "0":
        hours = hours % 12 + 12 * (half == "p")
    offset = (int(offset_hours) * 60 + int(offset_minutes)) * (-1 if sign == "-" else 1)
    return (hours * 60 + int(minute) - offset) * 60 + int(second)
