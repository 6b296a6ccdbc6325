"""Creates the schema, or brings it up to date, with Alembic."""

from pathlib import Path

import sqlalchemy as sa

from storage.errors import StoreAddressError, StoreError
from storage.schema import REVISION, VERSION_TABLE

# Found by path, because many a working folder has a `migrations` package of its own.
_SCRIPTS = Path(__file__).parent.parent / "migrations"


def upgrade(engine: sa.Engine, name: str, *, create: bool) -> None:
    with engine.begin() as connection:
        tables = sa.inspect(connection).get_table_names()
        version = sa.table(VERSION_TABLE, sa.column("version_num"))
        revision = connection.scalar(version.select()) if VERSION_TABLE in tables else None
    if revision is None and (tables or not create):
        raise StoreAddressError(f"{name} is not a qoelab store")
    if revision != REVISION:
        _migrate(engine, name, revision)


def _migrate(engine: sa.Engine, name: str, revision: str | None) -> None:
    """In one transaction: a failure changes nothing, and processes that start together migrate once."""
    # Alembic takes longer to import than most commands take to run.
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    if revision and revision not in {
        script.revision for script in ScriptDirectory.from_config(config).walk_revisions()
    }:
        raise StoreError(
            f"{name} was written by a newer qoelab (schema {revision}): upgrade qoelab to open it"
        )
    with engine.execution_options(writes=True).begin() as connection:
        config.attributes.update(connection=connection, version_table=VERSION_TABLE)
        command.upgrade(config, "head")
