"""Runs each session in a process of its own, the worker, so that a session that hangs can be killed.

`main` is the worker's code, and `supervisor` starts and watches it from the parent process.
"""
