"""Photos and videos as files."""
