"""Causes with their evidence, the quantiser, and the extended score."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_NEW_COLUMNS: dict[str, dict[str, Any]] = {
    "sessions": {
        "extended_mos": sa.Double,
        "extended_mos_model": sa.Text,
        "extended_mos_basis": sa.Text,
        "cause": sa.Text,
        "cause_evidence": sa.Text,
        "cause_host": sa.Text,
        "startup_cause": sa.Text,
        "startup_cause_evidence": sa.Text,
        "quality_cause": sa.Text,
        "quality_cause_evidence": sa.Text,
        "error_count": sa.BigInteger,
        "is_live": sa.Boolean,
        "live_latency_s": sa.Double,
        "black_s": sa.Double,
        "still_s": sa.Double,
        "video_qp": sa.Double,
        "cache_status": sa.Text,
        "cache_hit_pct": sa.Double,
    },
    "segments": {
        "qp": sa.Double,
        "bit_depth": sa.BigInteger,
        "host": sa.Text,
        "wait_ms": sa.Double,
        "download_ms": sa.Double,
        "cache_status": sa.Text,
        "pop": sa.Text,
    },
    "stalls": {"cause": sa.Text, "cause_evidence": sa.Text, "host": sa.Text},
    "second_scores": {"extended_quality": sa.Double},
}
# All that filters, summaries and incidents read, so that SQLite need not visit the much wider table.
_FILTERED_AND_SUMMED = (
    "started_at, status, mos, origin, target, probe, media_host, cause_host, tags, stall_count, "
    "startup_delay_s, watched_s, played_s, stall_duration_s, video_bitrate_kbps, mos_model, extended_mos, "
    "extended_mos_model, error_count, live_latency_s, is_live, cause, player, cache_status, video_height_px"
)


def upgrade() -> None:
    for table, columns in _NEW_COLUMNS.items():
        for name, column_type in columns.items():
            op.add_column(table, sa.Column(name, column_type))
    _rebuild_view()
    _create_list_table(
        "errors",
        sa.Column("time_s", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("status", sa.BigInteger),
        sa.Column("host", sa.Text),
        sa.Column("message", sa.Text, nullable=False),
    )
    _create_list_table(
        "startup_steps",
        sa.Column("step", sa.Text, nullable=False),
        sa.Column("duration_s", sa.Double, nullable=False),
    )
    _create_list_table(
        "hosts",
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("played_s", sa.Double, nullable=False),
        sa.Column("media_bytes", sa.BigInteger, nullable=False),
        sa.Column("request_count", sa.BigInteger, nullable=False),
        sa.Column("wait_ms", sa.Double),
        sa.Column("throughput_kbps", sa.Double),
        sa.Column("error_count", sa.BigInteger, nullable=False),
        sa.Column("stall_count", sa.BigInteger, nullable=False),
        sa.Column("stall_duration_s", sa.Double, nullable=False),
        sa.Column("at_fault", sa.Boolean, nullable=False),
    )
    _create_indexes()


def _create_indexes() -> None:
    # These list the names that exist. PostgreSQL refuses a long index entry, so they hold a name's start.
    op.execute("CREATE INDEX sessions_by_host ON sessions (substr(media_host, 1, 200))")
    op.execute("CREATE INDEX sessions_by_player ON sessions (substr(player, 1, 200))")
    op.execute("CREATE INDEX sessions_by_tags ON sessions (substr(CAST(tags AS TEXT), 1, 200))")
    op.execute("CREATE INDEX hosts_by_host ON hosts (substr(host, 1, 200))")
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP INDEX IF EXISTS sessions_by_time")
        op.execute(f"CREATE INDEX sessions_by_time ON sessions ({_FILTERED_AND_SUMMED})")


def _rebuild_view() -> None:
    columns = ", ".join(column["name"] for column in sa.inspect(op.get_bind()).get_columns("sessions"))
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP VIEW IF EXISTS session_features")
        op.execute(f"CREATE VIEW session_features AS SELECT {columns} FROM sessions")
    else:  # Replacing the view in place keeps its grants.
        op.execute(f"CREATE OR REPLACE VIEW session_features AS SELECT {columns} FROM sessions")


def _create_list_table(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("session_id", sa.Text, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        *columns,
    )
