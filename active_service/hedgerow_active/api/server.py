"""The active party's process."""

from functools import partial

from hedgerow_active.api.model_service import ModelService
from hedgerow_active.app import clients
from hedgerow_active.app.dispatching import Dispatcher
from hedgerow_active.app.jobs import Jobs
from hedgerow_active.app.start_up import warm_up
from hedgerow_active.app.versions import Registry
from hedgerow_active.peers import tag_cache
from hedgerow_active.store.active_store import State
from hedgerow_common import limits
from hedgerow_common.rpc.gate import Gate
from hedgerow_common.rpc.serving import Chore, serve_until_stopped, sole_service
from hedgerow_common.rpc.transport import build_server
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.storage.home import Home
from hedgerow_common.trust import identity
from hedgerow_common.trust.certificates import pem
from hedgerow_common.v1.model_service_pb2_grpc import add_ModelServiceServicer_to_server


def serve(home: Home) -> None:
    with runner_for(home.settings):  # a cluster that cannot be reached is better found now
        state = State(home)
    with sole_service(home):
        internal = pem(identity.load(home, identity.INTERNAL_CA).certificate)
        gate = Gate(partial(clients.identify, state), limits.MAX_CLIENT_CALLS)
        server = build_server(home, lambda: internal, gate)
        registry = Registry(state)
        registry.sweep()
        tag_cache.sweep(state, registry.partners())
        jobs = Jobs(state, registry)
        dispatcher = Dispatcher(state, jobs)
        try:
            add_ModelServiceServicer_to_server(ModelService(state, registry, jobs), server)
            warm_up()
            registry.load_live()
            dispatcher.start()
            chores = [Chore(gate.look), Chore(registry.unload_idle, 5)]
            serve_until_stopped(home, state.database, server, "hedgerow.v1.ModelService", chores, dispatcher.drain)
        finally:
            dispatcher.drain(0)
