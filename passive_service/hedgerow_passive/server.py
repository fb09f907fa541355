"""The passive party's process."""

from hedgerow_common import identity, nodes, peers
from hedgerow_common.certificates import pem
from hedgerow_common.cluster import runner_for
from hedgerow_common.home import Home
from hedgerow_common.rpc.serving import serve_until_stopped, sole_service
from hedgerow_common.rpc.transport import build_server
from hedgerow_common.v1.split_service_pb2_grpc import add_SplitServiceServicer_to_server
from hedgerow_passive.quota import GuessWatch
from hedgerow_passive.requests import open_snapshot
from hedgerow_passive.service import SplitService
from hedgerow_passive.state import State
from hedgerow_passive.tagger import Tagger


def serve(home: Home) -> None:
    with sole_service(home):
        with runner_for(home.settings):  # a cluster that cannot be reached is better found now
            state = State(home)
        internal = pem(identity.load(home, identity.INTERNAL_CA).certificate)
        server = build_server(home, lambda: internal + b"".join(peer.ca for peer in peers.pinned(state.database)))
        add_SplitServiceServicer_to_server(SplitService(state), server)
        nodes.compile_kernels()
        tagger = Tagger(state)
        # Closing snapshots lets go of the files of erased and replaced ones; opening them again costs little.
        chores = [tagger.look, GuessWatch(state).look, open_snapshot.cache_clear, state.database.checkpoint]
        try:
            tagger.look()
            serve_until_stopped(home, server, "hedgerow.v1.SplitService", chores)
        finally:
            tagger.stop()
