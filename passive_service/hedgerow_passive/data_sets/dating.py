"""Where a table's date puts it among a data set's snapshots."""

from dataclasses import dataclass
from datetime import date, timedelta

from hedgerow_common import clock
from hedgerow_common.errors import InputError
from hedgerow_passive.data_sets.snapshots import Snapshot


def checked_day(as_of: str | None) -> str | None:
    """As YYYY-MM-DD, if it is a day that has come."""
    if as_of is None:
        return None
    day = clock.check_day(as_of, "`as_of`")
    if date.fromisoformat(day) > date.fromisoformat(clock.today()) + timedelta(days=1):  # a day for time zones
        raise InputError("`as_of` is in the future. Give the day on which the table was true.")
    return day


@dataclass(frozen=True)
class Dating:
    """A table either becomes the current snapshot, or is history that is kept for back-tests."""

    as_of: str | None
    is_current: bool

    @classmethod
    def beside(cls, current: Snapshot, as_of: str | None) -> "Dating":
        # An undated snapshot stands for the day it was loaded, so adding history never displaces today's rows.
        current_day = current.as_of or current.loaded[:10]
        return cls(as_of, is_current=as_of is None or as_of >= current_day)

    def precedes(self, snapshot: Snapshot) -> bool:
        if self.is_current:
            return False
        return snapshot.as_of is None or str(self.as_of) < snapshot.as_of

    def replaces(self, snapshot: Snapshot) -> bool:
        return snapshot.as_of == self.as_of or (self.is_current and snapshot.as_of is None)

    def nearest(self, served: list[Snapshot]) -> Snapshot:
        """The latest snapshot that is not after the table, or else the earliest."""
        for snapshot in reversed(served):
            if not self.precedes(snapshot):
                return snapshot
        return served[0]
