"""Builds the running service's use cases from their parts. This is the one place that knows what needs what."""

from functools import partial

from hedgerow_active.app.clients import Clients
from hedgerow_active.app.dispatching import Dispatcher
from hedgerow_active.app.jobs import JobQueue
from hedgerow_active.app.partner_access import build_partners, sweep_tags
from hedgerow_active.app.predictions import Scoring
from hedgerow_active.app.registry import Registry
from hedgerow_active.app.start_up import warm_up
from hedgerow_active.app.submissions import Submissions
from hedgerow_active.app.versions import Versions
from hedgerow_active.models.cache import ModelCache
from hedgerow_active.store.active_store import ActiveStore
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.storage.home import Home


class Application:
    def __init__(self, home: Home) -> None:
        open_runner = partial(runner_for, home.settings)
        with open_runner():  # a cluster that cannot be reached is better found now
            store = ActiveStore(home)
        self._home = home
        self._store = store
        self._partners = build_partners(home, store)
        self._dispatcher: Dispatcher | None = None

        self.database = store.database
        self.sweep_totals = store.kept_totals.sweep
        self.prepare_lookups = self._partners.prepare_lookups
        self.registry = Registry(store.versions, store.model_folder, ModelCache(home.settings.model_memory_mb << 20))
        self.clients = Clients(home, store.clients)
        self.jobs = JobQueue(store.jobs, store.versions, store.upload_folder)
        self.submissions = Submissions(self.jobs, store.peers, store.versions)
        self.scoring = Scoring(self.registry, self._partners, store.upload_folder, open_runner)
        self.versions = Versions(store.versions, self.registry, self._partners, store.peers, store.upload_folder)

    def start(self) -> None:
        """Only the home's one service may call this, since it clears up after the last. Call `drain` in any case."""
        self.registry.sweep()
        sweep_tags(self._partners, self._store.versions, self._store.peers)
        self._dispatcher = Dispatcher(self._home, self.jobs, self._store.model_folder)
        warm_up()  # while the dispatcher's processes do the same
        self.registry.load_live()
        self._dispatcher.start()

    def drain(self, seconds: float) -> None:
        if self._dispatcher:
            self._dispatcher.drain(seconds)
