"""MP4, read from its index boxes alone."""
