"""Holds the Alembic revisions that build the store's schema. `storage.upgrade` runs them.

A released revision never changes. To alter the schema, add one to versions/ and raise
`storage.schema.REVISION`.
"""
