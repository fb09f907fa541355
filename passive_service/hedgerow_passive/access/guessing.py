"""The sign that a peer may be guessing ids: it tests many, and is served few."""

from prometheus_client import Gauge

from hedgerow_common import clock
from hedgerow_common.runtime.telemetry import log
from hedgerow_common.storage.usage import Usage, UsageTable

_ENOUGH_TO_JUDGE = 10_000
_LOW_RATIO = 0.02
_COLLAPSE = 5
_TODAY = Gauge("hedgerow_today", "Counts since midnight UTC", ["peer", "count"])
_RATIO = Gauge("hedgerow_served_ratio", "Rows served for each id tested, today", ["peer"])
_COLLAPSED = Gauge("hedgerow_served_ratio_collapsed", "1 while a peer looks as if it is guessing ids", ["peer"])


class GuessWatch:
    """Flags a peer that is served under 2 rows for 100 ids tested, or under a fifth of its share of the last month."""

    def __init__(self, usage: UsageTable) -> None:
        self._usage = usage
        self._warned: set[tuple[str, str]] = set()  # days and peers

    def look(self) -> None:
        """Set the metrics, and log a warning once a day for each such peer."""
        month = self._usage.recent(31)
        date = clock.today()
        for peer in {day.peer for day in month}:
            days = {day.day: day for day in month if day.peer == peer}
            today = days.pop(date, Usage(date, peer))
            self._judge(today, usual_ratio=_served_ratio(*days.values()))

    def _judge(self, today: Usage, usual_ratio: float) -> None:
        peer = today.peer
        ratio = _served_ratio(today)
        collapsed = _probes(today) >= _ENOUGH_TO_JUDGE and ratio < max(_LOW_RATIO, usual_ratio / _COLLAPSE)
        _TODAY.labels(peer, "ids_tested").set(today.ids_tested)
        _TODAY.labels(peer, "rows_served").set(today.rows_served)
        _RATIO.labels(peer).set(ratio)
        _COLLAPSED.labels(peer).set(collapsed)
        if collapsed and (today.day, peer) not in self._warned:
            self._warned.add((today.day, peer))
            log.warning("possible id guessing", peer=peer, tested=_probes(today), served=today.rows_served)


def _served_ratio(*days: Usage) -> float:
    served = sum(day.rows_served for day in days)
    return served / max(sum(map(_probes, days)), 1)


def _probes(day: Usage) -> int:
    """Naming a row that is not held tests an id too."""
    return day.ids_tested + day.rows_named - day.rows_served
