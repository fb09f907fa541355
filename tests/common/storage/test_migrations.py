import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine

from hedgerow_active.store import tables as active_tables
from hedgerow_active.store.active_store import ActiveStore
from hedgerow_passive.store import tables as passive_tables
from hedgerow_passive.store.passive_store import PassiveStore
from tests.support.parties import World


@pytest.mark.parametrize(
    ("role", "store", "tables"), [("active", ActiveStore, active_tables), ("passive", PassiveStore, passive_tables)]
)
def test_the_migrations_make_the_tables_that_are_declared(tmp_path, role, store, tables):
    home = World(tmp_path).party(role, "party").home
    store(home)
    with create_engine(f"sqlite:///{home.state / 'state.db'}", poolclass=NullPool).connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, tables.metadata) == []
