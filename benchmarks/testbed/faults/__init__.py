"""Runs the fault matrix: stock players crossed with faults, judged by the server's log and the pixels."""
