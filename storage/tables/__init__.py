"""Reads the tables that users give: CSV, Parquet and workbooks. `reader` is the entry point.

`csv_rows` and `workbook` yield rows of text. `body` finds the heading and the data among them, and `cells`
turns each column into numbers or text.
"""
