"""What the viewer saw: which video, when it moved, and at what quality."""
