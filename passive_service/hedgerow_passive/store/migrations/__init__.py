"""One Alembic revision for each format of the database. A released one never changes."""
