from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine

from hedgerow_passive.store import tables
from hedgerow_passive.store.passive_store import PassiveStore
from tests.support.parties import World


def test_the_migrations_make_the_tables_that_are_declared(tmp_path):
    home = World(tmp_path).party("passive", "shop").home
    PassiveStore(home)
    with create_engine(f"sqlite:///{home.state / 'state.db'}", poolclass=NullPool).connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, tables.metadata) == []
