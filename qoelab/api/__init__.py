"""Holds the logic behind the Python functions, the commands and the dashboard, in one module per subject.

Nothing here prints. Only what `qoelab/__init__.py` exports is public. Where a command needs no more than one
call to a lower layer, it makes that call itself.
"""
