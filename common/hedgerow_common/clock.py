"""Times are kept as UTC text, which sorts in time order."""

from datetime import UTC, date, datetime, timedelta

from hedgerow_common.errors import InputError


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def today() -> str:
    return now()[:10]


def monday(weeks_ahead: int = 0) -> str:
    """The first day of this week."""
    day = date.fromisoformat(today())
    return (day + timedelta(days=-day.weekday(), weeks=weeks_ahead)).isoformat()


def check_day(text: str, option: str) -> str:
    """The day as YYYY-MM-DD. `option` is how a refusal names it."""
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise InputError(f"{option} needs a date written as YYYY-MM-DD.") from None
