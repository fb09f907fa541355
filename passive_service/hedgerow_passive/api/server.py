"""The passive party's process."""

from functools import partial

import grpc

from hedgerow_common import limits
from hedgerow_common.rpc.gate import Gate
from hedgerow_common.rpc.serving import Chore, serve_until_stopped, sole_service
from hedgerow_common.rpc.transport import build_server
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.storage.home import Home
from hedgerow_common.v1.split_service_pb2_grpc import add_SplitServiceServicer_to_server
from hedgerow_common.warm_up import warm_exchange
from hedgerow_passive.access import callers, erasure
from hedgerow_passive.access.quota import GuessWatch
from hedgerow_passive.access.requests import Request, close_snapshots
from hedgerow_passive.api.split_service import SplitService
from hedgerow_passive.data_sets import catalogue, snapshots
from hedgerow_passive.data_sets.tagger import Tagger
from hedgerow_passive.store.state import State


def serve(home: Home) -> None:
    with runner_for(home.settings):  # a cluster that cannot be reached is better found now
        state = State(home)
    with sole_service(home):
        snapshots.sweep_if_idle(state)
        erasure.drop_placeholders(state)
        server, gate = guarded_server(state)
        add_SplitServiceServicer_to_server(SplitService(state), server)
        tagger = Tagger(state)
        chores = [Chore(work) for work in (gate.look, tagger.look, GuessWatch(state).look, close_snapshots)]
        chores.append(Chore(partial(snapshots.sweep_if_idle, state), 5))
        try:
            tagger.look()
            warm_exchange()
            serve_until_stopped(
                home,
                state.database,
                server,
                "hedgerow.v1.SplitService",
                chores,
                is_ready=partial(catalogue.can_serve, state),
            )
        finally:
            tagger.stop()


def guarded_server(state: State) -> tuple[grpc.Server, Gate]:
    gate = Gate(
        partial(callers.peer_or_operator, state),
        limits.MAX_PEER_CALLS,
        limits.MAX_PEER_CALLS_A_SECOND,
        on_refusal=lambda call, error: Request(state, call).refused(error),
    )
    return build_server(state.home, partial(callers.trusted, state), gate), gate
