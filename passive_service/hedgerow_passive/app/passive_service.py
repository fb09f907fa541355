"""The running service, without its transport: what answers peers, and the chores between their requests."""

from hedgerow_common.storage.home import Home
from hedgerow_passive.access.authorisation import Authoriser
from hedgerow_passive.access.callers import Callers
from hedgerow_passive.access.guessing import GuessWatch
from hedgerow_passive.app.answering import Answering
from hedgerow_passive.app.assembly import Assembly
from hedgerow_passive.app.forgetting import Forgetting
from hedgerow_passive.app.tagger import Tagger
from hedgerow_passive.exchanges.description import Describer
from hedgerow_passive.exchanges.sealed import SealedAnswers
from hedgerow_passive.store.passive_store import PassiveStore


class PassiveService:
    def __init__(self, home: Home) -> None:
        store = PassiveStore(home)
        parts = Assembly(home, store)
        self._data_sets = store.data_sets
        self._snapshots = parts.snapshots
        self._change_lock = parts.change_lock
        self._forgetting = Forgetting(store.data_sets, parts.eraser, parts.change_lock)

        self.database = store.database  # for the serving loop, which syncs it
        self.callers = Callers(home, store.peers)
        self._authoriser = Authoriser(
            self.callers, parts.grants, parts.quotas, store.data_sets, parts.snapshots, store.version
        )
        describer = Describer(parts.cut_tables, parts.publication)
        self.answering = Answering(
            self._authoriser, parts.quotas, parts.caps, parts.audit, describer, parts.block_list, store.transaction
        )
        self.sealed = SealedAnswers(parts.aggregates)
        self.tagger = Tagger(home, parts.grant_tags)
        self.guess_watch = GuessWatch(store.usage)

    def tidy_up(self) -> None:
        """Before the first request: clear away what a killed command or an older release left."""
        self.sweep()
        self._forgetting.drop_placeholders()

    def sweep(self) -> None:
        self._change_lock.sweep_if_free()

    def close_snapshots(self) -> None:
        self._authoriser.close_snapshots()

    def can_serve(self) -> bool:
        """False if there are data sets, and the files of every one are lost."""
        names = self._data_sets.names()
        for name in names:
            served = self._snapshots.served(self._data_sets.get(name).cut_table)
            if served and served[-1].is_whole:
                return True
        return not names
