"""One visit to a site: setting the tab up, finding the way to the video, and watching it."""
