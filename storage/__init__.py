"""Record types, the schema, and reading and writing the store."""
