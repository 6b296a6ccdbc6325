"""Turns a folder of papers into reviewed records, with the help of language models."""
