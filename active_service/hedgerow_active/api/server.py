"""The active party's process."""

from hedgerow_active.api.model_service import ModelService
from hedgerow_active.app.assembly import Application
from hedgerow_common import limits
from hedgerow_common.rpc.gate import Gate
from hedgerow_common.rpc.serving import Chore, serve_until_stopped, sole_service
from hedgerow_common.rpc.transport import build_server
from hedgerow_common.storage.home import Home
from hedgerow_common.trust import identity
from hedgerow_common.trust.certificates import pem
from hedgerow_common.v1.model_service_pb2_grpc import add_ModelServiceServicer_to_server


def serve(home: Home) -> None:
    app = Application(home)
    with sole_service(home):
        internal_authority = pem(identity.load(home, identity.INTERNAL_CA).certificate)
        gate = Gate(app.clients.identify, limits.MAX_CLIENT_CALLS)
        server = build_server(home, lambda: internal_authority, gate)
        add_ModelServiceServicer_to_server(ModelService(app.scoring, app.submissions, app.jobs, app.versions), server)
        chores = [
            Chore(gate.look),
            Chore(app.registry.unload_idle, 5),
            Chore(app.prepare_lookups, 1),
            Chore(app.sweep_totals, 60),
        ]
        try:
            app.start()
            serve_until_stopped(home, app.database, server, "hedgerow.v1.ModelService", chores, app.drain)
        finally:
            app.drain(0)
