"""Files that leave the store, and those that come back."""
