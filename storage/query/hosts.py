"""Says, in SQL, which hosts a session counts under.

It counts under its responsible host, and under each other host that served played media or held it up.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from storage.schema import LIST_TABLES, sessions

shares = LIST_TABLES["hosts"]

# The host that answers for the session's outcome. It is null if no host is known.
RESPONSIBLE_HOST = sa.func.coalesce(sessions.c.cause_host, sessions.c.media_host)
IS_RESPONSIBLE_SHARE = (shares.c.session_id == sessions.c.id) & (shares.c.host == RESPONSIBLE_HOST)
IS_OTHER_SHARE = sa.and_(
    shares.c.session_id == sessions.c.id,
    shares.c.host.is_distinct_from(RESPONSIBLE_HOST),
    (shares.c.played_s > 0) | (shares.c.stall_count > 0),
)


def counts_under(hosts: Sequence[str | None]) -> sa.ColumnElement[bool]:
    """Returns an SQL test of whether a session counts under one of these hosts. None stands for no host."""
    names = [host for host in hosts if host is not None]
    has_share = sa.exists().where(IS_OTHER_SHARE, shares.c.host.in_(names)).correlate(sessions)
    tests = [RESPONSIBLE_HOST.in_(names), has_share]
    if None in hosts:
        tests.append(RESPONSIBLE_HOST.is_(None))
    return sa.or_(*tests)
