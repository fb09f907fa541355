"""Each peer's daily ids, and the sign that it may be guessing them."""

from dataclasses import dataclass
from datetime import date, timedelta

from prometheus_client import Gauge

from hedgerow_common import clock
from hedgerow_common.errors import QuotaError
from hedgerow_common.runtime.telemetry import log
from hedgerow_common.storage import usage
from hedgerow_passive.store.state import State

DEFAULT_DAILY_IDS = 5_000_000
_LIVE_ONE_IN = 10

_ENOUGH_TO_JUDGE = 10_000
_LOW_RATIO = 0.02
_COLLAPSE = 5
_TODAY = Gauge("hedgerow_today", "Counts since midnight UTC", ["peer", "count"])
_RATIO = Gauge("hedgerow_served_ratio", "Rows served for each id tested, today", ["peer"])
_COLLAPSED = Gauge("hedgerow_served_ratio_collapsed", "1 while a peer looks as if it is guessing ids", ["peer"])


@dataclass(frozen=True)
class Quota:
    """It belongs to the peer's name, and outlasts the peer's removal."""

    peer: str
    daily_ids: int
    live_ids: int  # the last of the day's, which only live scoring may spend

    def remaining(self, state: State, bulk: bool) -> int:
        spent = state.database.one(
            "SELECT ids_tested + rows_named FROM usage WHERE day = ? AND peer = ?", clock.today(), self.peer
        )
        allowed = self.daily_ids - self.live_ids if bulk else self.daily_ids
        return max(allowed - int(spent[0] if spent else 0), 0)

    def check(self, state: State, wanted: int, bulk: bool) -> None:
        left = self.remaining(state, bulk)
        if wanted > left:
            tomorrow = date.fromisoformat(clock.today()) + timedelta(days=1)
            kept = f", besides {self.live_ids:,} that are kept for live scoring" if bulk and self.live_ids else ""
            raise QuotaError(
                f"{self.peer}'s daily ids have run out: this needs {wanted:,}, and {left:,} of {self.daily_ids:,} are "
                f"left{kept}. The count resets at {tomorrow}T00:00Z; the passive party's operator can raise "
                "--daily-ids."
            )


def of(state: State, peer: str) -> Quota:
    daily, live = state.database.one("SELECT daily_ids, live_ids FROM quotas WHERE peer = ?", peer) or (None, None)
    if daily is None:
        daily = DEFAULT_DAILY_IDS
    if live is None:
        live = daily // _LIVE_ONE_IN
    return Quota(peer, daily, min(live, daily))


def change(state: State, peer: str, daily_ids: int | None, live_ids: int | None) -> Quota:
    """None keeps what was set before."""
    state.database.run(
        """INSERT INTO quotas VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE
           SET daily_ids = coalesce(?2, daily_ids), live_ids = coalesce(?3, live_ids)""",
        *(state.peers.get(peer).name, daily_ids, live_ids),
    )
    return of(state, peer)


def _probes(day: usage.Usage) -> int:
    """Naming a row that is not held tests an id too."""
    return day.ids_tested + day.rows_named - day.rows_served


class GuessWatch:
    """Flags a peer that is served under 2 rows for 100 ids tested, or under a fifth of its share of the last month."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._warned: set[tuple[str, str]] = set()

    def look(self) -> None:
        month = self._state.usage.recent(31)
        for peer in {day.peer for day in month}:
            days = {day.day: day for day in month if day.peer == peer}
            today = days.pop(clock.today(), usage.Usage(clock.today(), peer, 0, 0, 0))
            usual = sum(day.rows_served for day in days.values()) / max(sum(map(_probes, days.values())), 1)
            ratio = today.rows_served / max(_probes(today), 1)
            collapsed = _probes(today) >= _ENOUGH_TO_JUDGE and ratio < max(_LOW_RATIO, usual / _COLLAPSE)
            _TODAY.labels(peer, "ids_tested").set(today.ids_tested)
            _TODAY.labels(peer, "rows_served").set(today.rows_served)
            _RATIO.labels(peer).set(ratio)
            _COLLAPSED.labels(peer).set(collapsed)
            if collapsed and (today.day, peer) not in self._warned:
                self._warned.add((today.day, peer))
                log.warning("possible id guessing", peer=peer, tested=_probes(today), served=today.rows_served)
