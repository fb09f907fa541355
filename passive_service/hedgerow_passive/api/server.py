"""The passive party's process."""

import grpc

from hedgerow_common import limits
from hedgerow_common.rpc.gate import Gate
from hedgerow_common.rpc.serving import Chore, serve_until_stopped, sole_service
from hedgerow_common.rpc.transport import build_server
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.storage.home import Home
from hedgerow_common.v1.split_service_pb2_grpc import add_SplitServiceServicer_to_server
from hedgerow_common.warm_up import warm_exchange
from hedgerow_passive.api.split_service import SplitService, peer_call
from hedgerow_passive.app.passive_service import PassiveService


def serve(home: Home) -> None:
    """Answer peers until the process is told to stop."""
    with runner_for(home.settings):  # a cluster that cannot be reached is better found now
        service = PassiveService(home)
    with sole_service(home):
        service.tidy_up()
        server, gate = guarded_server(home, service)
        add_SplitServiceServicer_to_server(SplitService(service.answering, service.sealed), server)
        chores = [
            Chore(gate.look),
            Chore(service.tagger.look),
            Chore(service.guess_watch.look),
            Chore(service.close_snapshots),
            Chore(service.sweep, 5),
        ]
        try:
            service.tagger.look()
            warm_exchange()
            serve_until_stopped(
                home, service.database, server, "hedgerow.v1.SplitService", chores, is_ready=service.can_serve
            )
        finally:
            service.tagger.stop()


def guarded_server(home: Home, service: PassiveService) -> tuple[grpc.Server, Gate]:
    """A server without handlers, whose gate admits only peers and the operator, and audits those it turns away."""
    gate = Gate(
        service.callers.peer_or_operator,
        limits.MAX_PEER_CALLS,
        limits.MAX_PEER_CALLS_A_SECOND,
        on_refusal=lambda call, error: service.answering.record_refusal(peer_call(call), error),
    )
    return build_server(home, service.callers.trusted_authorities, gate), gate
