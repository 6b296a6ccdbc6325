"""From a link to the experience on it and back, and how viewers best share a cell."""
