"""Creates the schema, or brings it up to date, with Alembic."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from storage.errors import StoreAddressError, StoreError
from storage.schema import VERSION_TABLE

# Found by path, because many a working folder has a `migrations` package of its own.
_SCRIPTS = Path(__file__).parent.parent / "migrations"


def upgrade(engine: sa.Engine, name: str, *, create: bool) -> None:
    """In one transaction: a failure changes nothing, and processes that start together migrate once."""
    config = Config()
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    with engine.begin() as connection:
        revision = MigrationContext.configure(
            connection, opts={"version_table": VERSION_TABLE}
        ).get_current_revision()
        has_tables = bool(sa.inspect(connection).get_table_names())
    if revision == scripts.get_current_head():
        return
    if revision is None and (has_tables or not create):
        raise StoreAddressError(f"{name} is not a qoelab store")
    if revision is not None and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise StoreError(
            f"{name} was written by a newer qoelab (schema {revision}): upgrade qoelab to open it"
        )
    with engine.execution_options(writes=True).begin() as connection:
        config.attributes.update(connection=connection, version_table=VERSION_TABLE)
        command.upgrade(config, "head")
