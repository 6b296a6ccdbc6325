"""The page that plays a bare manifest or media URL."""
