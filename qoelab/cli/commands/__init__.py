"""Holds the commands' functions. Each parses its options, calls the API and prints the result.

A command is listed, with its help text, in `qoelab.cli.catalogue`. Its module is imported only when it is
run, and its errors are reported for it. What needs an extra is imported inside the function, after `require`,
so that `--help` works without the extra.
"""
