"""How it got there: downloads, delay and the page's loading."""
