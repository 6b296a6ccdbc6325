"""The early warning's forecasts."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("warning_model", sa.Text))
    op.add_column("sessions", sa.Column("warning_count", sa.BigInteger))
    for name in ("early_mos", "early_mos_low", "early_mos_high"):
        op.add_column("sessions", sa.Column(name, sa.Double))
    columns = ", ".join(column["name"] for column in sa.inspect(op.get_bind()).get_columns("sessions"))
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP VIEW IF EXISTS session_features")
        op.execute(f"CREATE VIEW session_features AS SELECT {columns} FROM sessions")
    else:  # in place, which keeps its grants
        op.execute(f"CREATE OR REPLACE VIEW session_features AS SELECT {columns} FROM sessions")
    op.create_table(
        "forecasts",
        sa.Column("session_id", sa.Text, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("time_s", sa.BigInteger, nullable=False),
        sa.Column("chance", sa.Double, nullable=False),
        sa.Column("warned", sa.Boolean, nullable=False),
    )
