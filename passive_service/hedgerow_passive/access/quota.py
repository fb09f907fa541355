"""How many ids each peer may test or name in a day, and the sizes of its sealed caps."""

from dataclasses import dataclass
from datetime import date, timedelta
from enum import Enum, auto

from hedgerow_common import clock
from hedgerow_common.errors import QuotaError
from hedgerow_common.storage.usage import UsageTable
from hedgerow_passive.store.quota_table import QuotaSettings, QuotaTable

DEFAULT_DAILY_IDS = 5_000_000
DEFAULT_WEEKLY_FITS = 20
DEFAULT_WEEKLY_LOOKUPS = 50
_LIVE_ONE_IN = 10


class Purpose(Enum):
    LIVE = auto()  # scoring a few rows while someone waits
    BULK = auto()  # a job, or a whole table


@dataclass(frozen=True)
class Quota:
    """It belongs to the peer's name, and outlasts the peer's removal."""

    peer: str
    daily_ids: int
    live_ids: int  # the last of the day's, which only live scoring may spend
    weekly_fits: int  # these two are for each data set; `caps.py` enforces them
    weekly_lookups: int  # of each person

    def kept_from(self, purpose: Purpose) -> int:
        """How many of the day's ids may not be spent on this."""
        if purpose is Purpose.BULK:
            return self.live_ids
        return 0


class Quotas:
    def __init__(self, table: QuotaTable, usage: UsageTable) -> None:
        self._table = table
        self._usage = usage

    def of(self, peer: str) -> Quota:
        """With the defaults for what the operator has not set."""
        settings = self._table.get(peer)
        daily_ids = _or_default(settings.daily_ids, DEFAULT_DAILY_IDS)
        return Quota(
            peer=peer,
            daily_ids=daily_ids,
            live_ids=min(_or_default(settings.live_ids, daily_ids // _LIVE_ONE_IN), daily_ids),
            weekly_fits=_or_default(settings.weekly_fits, DEFAULT_WEEKLY_FITS),
            weekly_lookups=_or_default(settings.weekly_lookups, DEFAULT_WEEKLY_LOOKUPS),
        )

    def change(self, peer: str, settings: QuotaSettings) -> Quota:
        """None keeps what was set before."""
        self._table.change(peer, settings)
        return self.of(peer)

    def remaining(self, quota: Quota, purpose: Purpose) -> int:
        today = self._usage.today(quota.peer)
        spent = today.ids_tested + today.rows_named
        return max(quota.daily_ids - quota.kept_from(purpose) - spent, 0)

    def check(self, quota: Quota, purpose: Purpose, wanted: int) -> None:
        """Refuses more ids than remain today."""
        left = self.remaining(quota, purpose)
        if wanted <= left:
            return
        tomorrow = date.fromisoformat(clock.today()) + timedelta(days=1)
        besides = ""
        if quota.kept_from(purpose):
            besides = f", besides {quota.live_ids:,} that are kept for live scoring"
        raise QuotaError(
            f"{quota.peer}'s daily ids have run out: this needs {wanted:,}, and {left:,} of {quota.daily_ids:,} are "
            f"left{besides}. The count resets at {tomorrow}T00:00Z; the passive party's operator can raise "
            "`daily_ids`."
        )

    def charge(self, quota: Quota, purpose: Purpose, *, tested: int, named: int, served: int) -> None:
        """Ids tested and rows named count against the quota, and rows served are only noted.

        Call this in a transaction, so that two requests cannot both spend the last ids.
        """
        self.check(quota, purpose, tested + named)
        if tested or named:
            self._usage.add(quota.peer, ids_tested=tested, rows_named=named, rows_served=served)


def _or_default(setting: int | None, default: int) -> int:
    if setting is None:
        return default
    return setting
