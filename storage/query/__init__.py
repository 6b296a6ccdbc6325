"""Questions put to the store: filters, summaries, SQL and the table."""
