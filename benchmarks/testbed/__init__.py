"""Provides streams, servers and ground truth to check the collector from outside, here and in the tests."""
