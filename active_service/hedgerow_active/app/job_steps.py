"""The two processes that do a job's work.

One asks the partners as soon as a job is submitted. The other trains, a job at a time, and calls a partner only under
an exchange that reveals labels anyway. So no partner can see when work on labels begins or ends, for this job or the
one before it. Under the sealed exchange the first does work on labels too, all of which is paced.

Each imports what it needs when it starts, so that the service itself does not load it.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

from hedgerow_active.app.partner_access import build_partners
from hedgerow_active.app.score_sources import sealing_for, with_people_of_reused
from hedgerow_active.app.workers import take_orders
from hedgerow_active.peers.partners import Partners
from hedgerow_active.store.active_store import ActiveStore
from hedgerow_active.training.answers import Answers, Outline
from hedgerow_active.training.asking import asking
from hedgerow_active.values.description import Description
from hedgerow_active.values.job import OnProgress
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.runtime import collector
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.storage.home import Home


@dataclass(frozen=True)
class Order:
    job: str
    request_id: str
    settings: TrainSettings
    upload: Path
    outline: Outline | None = None  # once the partners have answered, and the job's file holds their table


def ask_partners(home: Home, pipe: Connection) -> int:
    collector.pause()
    from hedgerow_common.warm_up import warm_exchange

    def step(order: Order, file: IO[bytes], on_progress: OnProgress) -> Outline:
        with _asking(store, partners, order, on_progress) as answers:
            answers.save_table(file)
        return answers.outline

    warm_exchange()
    store = ActiveStore(home)
    partners = build_partners(home, store)
    return take_orders(pipe, step)


def train_models(home: Home, pipe: Connection) -> int:
    collector.pause()
    from hedgerow_active.app.start_up import warm_up
    from hedgerow_active.training.fitting import fit

    def step(order: Order, file: IO[bytes], on_progress: OnProgress) -> Description:
        with runner_for(home.settings) as run, _answers(store, partners, order, file, on_progress) as answers:
            model = fit(home.settings.name, order.settings, order.upload, answers, run, on_progress)
        if order.settings.reuse_score:
            model = with_people_of_reused(model, store)
        model.save(store.model_folder / order.job)
        return model.description

    warm_up()
    store = ActiveStore(home)
    partners = build_partners(home, store)
    return take_orders(pipe, step)


@contextmanager
def _asking(store: ActiveStore, partners: Partners, order: Order, on_progress: OnProgress) -> Iterator[Answers]:
    on_progress("align", 0)
    sealing = sealing_for(order.settings, order.upload, store.versions)
    with (
        closing(partners.bulk(order.request_id, on_progress)) as calls,
        asking(order.settings, order.upload, calls, sealing, store.kept_totals) as answers,
    ):
        yield answers


@contextmanager
def _answers(
    store: ActiveStore, partners: Partners, order: Order, file: IO[bytes], on_progress: OnProgress
) -> Iterator[Answers]:
    """Those that the other process got; or, if the job has none, partners that are asked as it trains."""
    if order.outline:
        yield Answers.load(order.outline, file)
    else:
        with _asking(store, partners, order, on_progress) as answers:
            yield answers
