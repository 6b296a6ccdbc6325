"""Holds the commands under `qoelab lab`, which play test videos over impaired links."""
