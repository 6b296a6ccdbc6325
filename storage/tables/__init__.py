"""Reads the tables that users give: CSV, Parquet and workbooks."""
