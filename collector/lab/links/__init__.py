"""What a link is set to: presets, figures and traces."""
