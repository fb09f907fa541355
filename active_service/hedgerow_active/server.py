"""The active party's process."""

from functools import partial

from hedgerow_active import clients
from hedgerow_active.dispatching import Dispatcher
from hedgerow_active.jobs import Jobs
from hedgerow_active.partners import tags
from hedgerow_active.registry import Registry
from hedgerow_active.service import ModelService
from hedgerow_active.state import State
from hedgerow_active.warm import warm_up
from hedgerow_common import identity, limits
from hedgerow_common.certificates import pem
from hedgerow_common.cluster import runner_for
from hedgerow_common.home import Home
from hedgerow_common.rpc.gate import Gate
from hedgerow_common.rpc.serving import Chore, serve_until_stopped, sole_service
from hedgerow_common.rpc.transport import build_server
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
        tags.sweep(state, registry.partners())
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
