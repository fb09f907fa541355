"""Asking for a model to be trained."""

from collections.abc import Iterable
from dataclasses import replace

from hedgerow_active.app.callers import Request
from hedgerow_active.app.jobs import JobQueue
from hedgerow_active.exchanges import exchange_named
from hedgerow_active.store.version_table import VersionTable
from hedgerow_active.training.completion import completed
from hedgerow_active.training.sealing import check_reuse
from hedgerow_active.values.description import Partner
from hedgerow_active.values.job import Job
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.storage.peers import PeerTable


class Submissions:
    def __init__(self, queue: JobQueue, peers: PeerTable, versions: VersionTable) -> None:
        self._queue = queue
        self._peers = peers
        self._versions = versions

    def submit(self, request: Request, given: TrainSettings, pieces: Iterable[bytes], callers_id: str) -> Job:
        """What the settings alone show to be wrong is refused before the table, an Arrow stream, is taken."""
        settings = completed(given)
        if exchange_named(settings.exchange).reveals_labels:
            request.caller.require_operator_for(settings.exchange)
        for name in settings.partners:
            self._peers.get(Partner.named(name).peer)
        if settings.reuse_score:
            earlier = self._versions.described(settings.reuse_score)
            check_reuse(settings, earlier)
            settings = replace(settings, reuse_score=earlier.model)
        job = self._queue.add(settings, pieces, callers_id)
        request.logged["job"] = job.id
        return job
