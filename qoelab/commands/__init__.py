"""One file a command. Each imports what it needs when it runs, so that the program starts quickly."""
