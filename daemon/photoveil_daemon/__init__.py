"""Private: the command line, the local server, watched folders and the page."""
