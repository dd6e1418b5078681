"""Private: the command line, the local server, watched folders and the page."""

VERSION = "0.1.0"
