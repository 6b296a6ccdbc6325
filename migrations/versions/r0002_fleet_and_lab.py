"""Tags, heartbeats, alerts, the lab's true conditions, throughput by the second, and indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_FILTERED = "status, mos, origin"
_SUMMED = "startup_delay_s, watched_s, played_s, stall_count, stall_duration_s, video_bitrate_kbps"
_LAB_COLUMNS: dict[str, type[sa.Text | sa.BigInteger | sa.Double[float]]] = {
    "lab_campaign": sa.Text,
    "lab_draw": sa.BigInteger,
    "lab_trial": sa.Text,
    "lab_content": sa.Text,
    "lab_ladder": sa.Text,
    "lab_link": sa.Text,
    "lab_shaping": sa.Text,
    "lab_kbps": sa.Double,
    "lab_min_kbps": sa.Double,
    "lab_rtt_ms": sa.Double,
    "lab_jitter_ms": sa.Double,
    "lab_loss_pct": sa.Double,
    "lab_queue_bytes": sa.BigInteger,
    "lab_congestion_control": sa.Text,
}


def upgrade() -> None:
    op.add_column("sessions", sa.Column("tags", sa.JSON, nullable=False, server_default="{}"))
    for name, kind in _LAB_COLUMNS.items():
        op.add_column("sessions", sa.Column(name, kind))
    _rebuild_view()
    _index_sessions()
    op.create_table(
        "second_rates",
        sa.Column("session_id", sa.Text, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("time_s", sa.BigInteger, nullable=False),
        sa.Column("media_bytes", sa.BigInteger, nullable=False),
        sa.Column("busy_s", sa.Double, nullable=False),
        sa.Column("lab_kbps", sa.Double),
    )
    op.create_table(
        "probes",
        sa.Column("probe", sa.Text, primary_key=True),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("every_s", sa.Double, nullable=False),
        sa.Column("stopped", sa.Boolean, nullable=False),
        sa.Column("clock_offset_s", sa.Double, nullable=False),
        sa.Column("spooled", sa.BigInteger, nullable=False),
        sa.Column("used_today_bytes", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("rule", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("probe", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("raised_by", sa.Text, nullable=False),
        sa.Column("fired_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("evidence", sa.Text, nullable=False),
        sa.Column("session_id", sa.Text),
        sa.Column("baseline_mos", sa.Double),
        sa.Column("cleared_at", sa.DateTime(timezone=True)),
        sa.Column("cleared_summary", sa.Text),
        sa.Column("posted", sa.BigInteger, nullable=False),
        sa.Column("claimed_until", sa.DateTime(timezone=True)),
    )
    op.execute("CREATE UNIQUE INDEX alerts_open ON alerts (rule, probe, target) WHERE cleared_at IS NULL")
    op.execute("CREATE INDEX alerts_by_posted ON alerts (posted)")


def _rebuild_view() -> None:
    """PostgreSQL replaces the view in place, which keeps its grants and the views that are built on it."""
    columns = ", ".join(column["name"] for column in sa.inspect(op.get_bind()).get_columns("sessions"))
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP VIEW IF EXISTS session_features")
        op.execute(f"CREATE VIEW session_features AS SELECT {columns} FROM sessions")
    else:
        op.execute(f"CREATE OR REPLACE VIEW session_features AS SELECT {columns} FROM sessions")


def _index_sessions() -> None:
    """A name is indexed by its start, because PostgreSQL refuses a row whose index entry is too long."""
    for name in ("target", "probe"):
        key = f"substr({name}, 1, 200), started_at, {_FILTERED}"
        op.execute(f"CREATE INDEX sessions_by_{name} ON sessions ({key})")
    if op.get_bind().dialect.name == "sqlite":
        # It holds all that filters and summaries read, at a tenth of the table's size.
        op.execute("DROP INDEX sessions_by_time")
        key = f"started_at, {_FILTERED}, {_SUMMED}, target, probe, media_host, tags"
        op.execute(f"CREATE INDEX sessions_by_time ON sessions ({key})")
    else:
        op.execute("CREATE INDEX sessions_by_mos ON sessions (mos)")
        op.execute("CREATE INDEX sessions_not_ok ON sessions (status, started_at) WHERE status <> 'ok'")
