"""The link itself: packets between two network namespaces."""
