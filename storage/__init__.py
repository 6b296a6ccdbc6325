"""Defines qoelab's record types, and reads and writes the store: an SQLite file or a PostgreSQL database.

Start with `recording` (a measurement's raw facts), `session` (the metrics derived from them) and `store`.

    query/        filters, summaries and SQL over the stored sessions
    export/       files that leave the store, and their import
    fleet/        the daemons' heartbeats, alerts and retention
    literature/   published relationships between QoS and QoE
    redaction/    keeps secrets out of what is stored
    files/        reads a user's files, with limits on their size
    tables/       reads a user's CSV, Parquet or xlsx table
"""
