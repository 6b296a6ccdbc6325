"""When each target is measured."""
