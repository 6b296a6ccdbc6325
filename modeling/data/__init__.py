"""Data sets: from the store, from a table, and from the public sets in their own layouts."""
