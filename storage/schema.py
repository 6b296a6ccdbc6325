"""The store's tables, which mirror the record types. The migrations build them, and add the indexes."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import UTC, datetime
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from storage.fleet.records import Alert, Heartbeat
from storage.recording import Forecast, Ping
from storage.session import Rate, Second, Segment, Session, Stall

REVISION = "0005"
VERSION_TABLE = "qoelab_version"
_INDEXED_CHARACTERS = 200

metadata = sa.MetaData()


class Text(sa.TypeDecorator[str]):
    """A page may put NUL in its title, which PostgreSQL refuses and most SQL tools stop at."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite keeps no time zone, so times go in as UTC and come out marked so."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class IsJson(sa.FunctionElement[bool]):
    """Says whether a JSON column holds JSON. Only SQLite takes anything else."""

    type = sa.Boolean()
    inherit_cache = True


@compiles(IsJson)
def _always_json(element: IsJson, compiler: SQLCompiler, **options: Any) -> str:
    return "true"


@compiles(IsJson, "sqlite")
def _json_valid(element: IsJson, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_valid({compiler.process(element.clauses, **options)})"


_SQL_TYPES: dict[object, Any] = {
    str: Text,
    Literal: sa.Text,
    float: sa.Double,
    int: sa.BigInteger,
    bool: sa.Boolean,
    datetime: UtcDateTime,
    tuple: sa.JSON,
    dict: sa.JSON,
}


def _columns(record: type, *, without: tuple[str, ...] = ()) -> list[sa.Column[Any]]:
    columns = []
    for field in fields(record):
        if field.name not in without:
            options = get_args(field.type) if isinstance(field.type, UnionType) else (field.type,)
            kind = _SQL_TYPES[get_origin(options[0]) or options[0]]
            columns.append(sa.Column(field.name, kind, nullable=NoneType in options))
    return columns


def _session_key() -> sa.Column[str]:
    return sa.Column(
        "session_id", sa.Text, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True
    )


def _list_table(name: str, record: type) -> sa.Table:
    number = sa.Column("number", sa.Integer, primary_key=True, autoincrement=False)
    return sa.Table(name, metadata, _session_key(), number, *_columns(record))


# A session's lists, by the name of their field.
LISTS = {
    "segments": _list_table("segments", Segment),
    "stalls": _list_table("stalls", Stall),
    "seconds": _list_table("second_scores", Second),
    "pings": _list_table("pings", Ping),
    "rates": _list_table("second_rates", Rate),
    "forecasts": _list_table("forecasts", Forecast),
}
# The lists that have a row for each second or each ping. Retention can drop them.
DETAILS = ("seconds", "pings", "rates", "forecasts")

sessions = sa.Table(
    "sessions",
    metadata,
    *_columns(Session, without=tuple(LISTS)),
    sa.PrimaryKeyConstraint("id"),
)

recordings = sa.Table(
    "recordings", metadata, _session_key(), sa.Column("json_gz", sa.LargeBinary, nullable=False)
)
SESSION_PARTS = (*LISTS.values(), recordings)

probes = sa.Table("probes", metadata, *_columns(Heartbeat), sa.PrimaryKeyConstraint("probe"))
alerts = sa.Table("alerts", metadata, *_columns(Alert), sa.PrimaryKeyConstraint("id"))

papers = sa.Table(
    "papers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("text", Text, nullable=False),
)
literature = sa.Table(
    "literature",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Column("paper_id", sa.Text, sa.ForeignKey("papers.id")),
    sa.Column("rounds", sa.JSON, nullable=False),
)


def indexed_start(column: sa.Column[str], names: Sequence[str]) -> sa.ColumnElement[bool]:
    """Whether a target or probe is one of `names`, put so that the index on its start serves."""
    start = sa.func.substr(column, sa.literal_column("1"), sa.literal_column(str(_INDEXED_CHARACTERS)))
    found = start.in_([name[:_INDEXED_CHARACTERS] for name in names])
    return found if max(map(len, names)) < _INDEXED_CHARACTERS else found & column.in_(names)
