"""Turns a folder of papers into reviewed records, with the help of language models.

A record is one relationship between QoS and QoE, such as an equation or a table from a paper.
"""
