"""Holds the commands' functions. Each parses its options, calls the API and prints the result.

A command is listed, with its help text, in `qoelab.cli.catalogue`. Its module is imported only when it is
run, and `reporting_errors` turns its errors into messages. A module that needs an extra (an optional group of
dependencies) is imported inside the function, after `require`, so that `--help` works without the extra.
"""
