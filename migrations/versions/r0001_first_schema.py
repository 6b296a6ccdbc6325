"""Sessions, their lists, their recordings, and the session_features view."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    sessions = op.create_table(
        "sessions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("probe", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("page_url", sa.Text),
        sa.Column("title", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("failure_reason", sa.Text),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("browser", sa.Text),
        sa.Column("recipe", sa.Text),
        sa.Column("player", sa.Text),
        sa.Column("delivery", sa.Text),
        sa.Column("device", sa.Text, nullable=False),
        sa.Column("display_width_px", sa.BigInteger, nullable=False),
        sa.Column("display_height_px", sa.BigInteger, nullable=False),
        sa.Column("viewport_width_px", sa.BigInteger),
        sa.Column("viewport_height_px", sa.BigInteger),
        sa.Column("mos", sa.Double),
        sa.Column("mos_model", sa.Text),
        sa.Column("mos_scope", sa.JSON, nullable=False),
        sa.Column("coding_quality", sa.Double),
        sa.Column("stalling_quality", sa.Double),
        sa.Column("startup_delay_s", sa.Double),
        sa.Column("first_frame_s", sa.Double),
        sa.Column("watched_s", sa.Double),
        sa.Column("played_s", sa.Double),
        sa.Column("end_reason", sa.Text),
        sa.Column("stall_count", sa.BigInteger),
        sa.Column("stall_duration_s", sa.Double),
        sa.Column("switch_count", sa.BigInteger),
        sa.Column("ad_count", sa.BigInteger),
        sa.Column("ad_s", sa.Double),
        sa.Column("video_duration_s", sa.Double),
        sa.Column("video_codec", sa.Text),
        sa.Column("video_bitrate_kbps", sa.Double),
        sa.Column("video_width_px", sa.BigInteger),
        sa.Column("video_height_px", sa.BigInteger),
        sa.Column("video_fps", sa.Double),
        sa.Column("presented_fps", sa.Double),
        sa.Column("audio_codec", sa.Text),
        sa.Column("audio_bitrate_kbps", sa.Double),
        sa.Column("media_host", sa.Text),
        sa.Column("throughput_kbps", sa.Double),
        sa.Column("span_rate_kbps", sa.Double),
        sa.Column("media_bytes", sa.BigInteger),
        sa.Column("media_load_ms", sa.Double),
        sa.Column("first_media_request_ms", sa.Double),
        sa.Column("media_wait_ms", sa.Double),
        sa.Column("media_wait_pct", sa.Double),
        sa.Column("long_wait_mean_ms", sa.Double),
        sa.Column("ping_method", sa.Text),
        sa.Column("ping_address", sa.Text),
        sa.Column("rtt_ms", sa.Double),
        sa.Column("first_rtt_ms", sa.Double),
        sa.Column("idle_rtt_ms", sa.Double),
        sa.Column("jitter_ms", sa.Double),
        sa.Column("packet_loss_pct", sa.Double),
        sa.Column("connect_ms", sa.Double),
        sa.Column("ttfb_ms", sa.Double),
        sa.Column("document_request_ms", sa.Double),
        sa.Column("document_received_ms", sa.Double),
        sa.Column("dom_ready_ms", sa.Double),
        sa.Column("page_load_ms", sa.Double),
        sa.Column("html_load_ms", sa.Double),
        sa.Column("css_load_ms", sa.Double),
        sa.Column("js_load_ms", sa.Double),
        sa.Column("document_rate_kbps", sa.Double),
        sa.Column("cpu_load_pct", sa.Double),
        sa.Column("unknown", sa.JSON, nullable=False),
        sa.Column("estimated", sa.JSON, nullable=False),
    )
    op.create_index("sessions_by_time", "sessions", ["started_at"])
    op.execute(f"CREATE VIEW session_features AS SELECT {', '.join(sessions.columns.keys())} FROM sessions")
    op.create_table(
        "segments",
        _session_key(),
        _number(),
        sa.Column("start_s", sa.Double, nullable=False),
        sa.Column("duration_s", sa.Double, nullable=False),
        sa.Column("media_time_s", sa.Double, nullable=False),
        sa.Column("width", sa.BigInteger, nullable=False),
        sa.Column("height", sa.BigInteger, nullable=False),
        sa.Column("fps", sa.Double),
        sa.Column("codec", sa.Text),
        sa.Column("bitrate_kbps", sa.Double),
        sa.Column("audio_codec", sa.Text),
        sa.Column("audio_bitrate_kbps", sa.Double),
    )
    op.create_table(
        "stalls",
        _session_key(),
        _number(),
        sa.Column("position_s", sa.Double, nullable=False),
        sa.Column("duration_s", sa.Double, nullable=False),
        sa.Column("time_s", sa.Double, nullable=False),
        sa.Column("open_at_end", sa.Boolean, nullable=False),
    )
    op.create_table(
        "second_scores",
        _session_key(),
        _number(),
        sa.Column("second", sa.BigInteger, nullable=False),
        sa.Column("audio_quality", sa.Double),
        sa.Column("video_quality", sa.Double, nullable=False),
        sa.Column("quality", sa.Double, nullable=False),
    )
    op.create_table(
        "pings",
        _session_key(),
        _number(),
        sa.Column("time_s", sa.Double, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("idle", sa.Boolean, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("rtt_ms", sa.Double),
    )
    op.create_table("recordings", _session_key(), sa.Column("json_gz", sa.LargeBinary, nullable=False))


def _session_key() -> sa.Column[str]:
    return sa.Column(
        "session_id", sa.Text, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True
    )


def _number() -> sa.Column[int]:
    return sa.Column("number", sa.Integer, primary_key=True, autoincrement=False)
