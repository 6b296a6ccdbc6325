"""Public data sets that are more than a plain table. Each file reads one layout."""
