"""Holds the page script, which runs inside every frame of a page, and the Python that reads its reports.

`script` joins the .js files into one function, `reports` defines the messages that it sends, and `page_log`
injects it and keeps what it says.
"""
