"""Synthetic viewers: six copies of each session, with the score that each kind of viewer might give."""
