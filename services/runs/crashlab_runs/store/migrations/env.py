"""Alembic's entry point. The caller brings the connection, already in a transaction."""

from alembic import context

from crashlab_runs.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
