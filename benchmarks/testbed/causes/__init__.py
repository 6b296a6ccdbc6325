"""Stages sessions that each have one known fault, to judge the causes that qoelab gives."""
